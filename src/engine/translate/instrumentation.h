/* What translated code does beside running the application, and where it leaves the results for
 * replay.
 *
 * In the log, each access is a word (model/access_word.h) or begins with a complex one, and each
 * conditional branch may have one. A block writes its words as it runs, and moves the log's end
 * past them when it is done. */
#ifndef ENGINE_TRANSLATE_INSTRUMENTATION_H
#define ENGINE_TRANSLATE_INSTRUMENTATION_H

#include "engine/translate/block_table.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/code_marks.h"
#include "model/access_word.h"

enum fetches { FETCHES_UNSEEN, FETCHES_MARKED /* see code_marks.h */, FETCHES_LOGGED };

struct instrumentation {
    engine_mask counters; /* the exact ones that it keeps */
    /* With classes a block needs one addition for any number of counters, but a read must go
     * through them all. Otherwise each block adds to running totals. */
    bool uses_classes;
    enum fetches fetches;
    bool logs_data;
    bool labels_writes; /* or else they pass for reads */
    bool logs_branches;
    bool is_timed;           /* so it counts its own work too, and loops keep their shape */
    engine_mask sampled;     /* see budget.h */
    bool samples_afterwards; /* some sampler's sum is not foreseeable */
};

static inline bool instrumentation_logs(const struct instrumentation *instrumentation)
{
    return instrumentation->logs_data || instrumentation->logs_branches;
}

static inline bool
instrumentation_only_counts_instructions(const struct instrumentation *instrumentation)
{
    return instrumentation->counters == ENGINE_BIT(ENGINE_INSTRUCTIONS) &&
           !instrumentation_logs(instrumentation) && !instrumentation->sampled;
}

/* Whether the same code serves both. */
static inline bool instrumentation_equals(const struct instrumentation *one,
                                          const struct instrumentation *other)
{
    return one->uses_classes == other->uses_classes && one->counters == other->counters &&
           one->logs_data == other->logs_data && one->labels_writes == other->labels_writes &&
           one->fetches == other->fetches && one->logs_branches == other->logs_branches &&
           one->is_timed == other->is_timed && one->sampled == other->sampled &&
           one->samples_afterwards == other->samples_afterwards;
}

enum {
    LOG_WORDS = 1 << 14,   /* after which the log is full */
    TRACE_LOG_WORDS = 512, /* the most that one trace adds */
    LOG_ROOM = LOG_WORDS + (TRACE_DEPTHS + 1) * TRACE_LOG_WORDS,
};

/* All that translated code writes. */
struct raw_data {
    union { /* which a host may replace with shared pages */
        alignas(4096) struct raw_counts counts;
        uint8_t pages_of_counts[RAW_COUNTS_SIZE];
    };
    int64_t budget; /* see budget.h */
    alignas(64) uint64_t log[LOG_ROOM];
    struct code_marks code_marks;
};

/* A loop whose addresses each move by a fixed stride logs its first few iterations, and from then
 * on only this word, which says how many more accesses it has made. Each access of an iteration is
 * a stream. */
enum { MOST_STREAMS = 32, STRIDES_MARK = 1 << 24, STRIDES_STREAMS_AT = 16 };

static inline uint64_t word_of_strides(unsigned streams, unsigned accesses)
{
    return word_of_complex(STRIDES_MARK | streams << STRIDES_STREAMS_AT | accesses);
}

#endif
