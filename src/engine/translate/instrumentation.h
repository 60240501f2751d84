/* What translated code does beside running the application, and where it leaves the results for
 * replay.
 *
 * A log has one of two formats. In a log of words, each access is a word (model/access_word.h) or
 * begins with a complex one. In a log of records, each run of a block has a header before its
 * accesses, so that replay knows the instruction behind each event. A block writes its words as it
 * runs, and moves the log's end past them when it is done. */
#ifndef ENGINE_TRANSLATE_INSTRUMENTATION_H
#define ENGINE_TRANSLATE_INSTRUMENTATION_H

#include "engine/translate/block_table.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/code_marks.h"
#include "model/access_word.h"

enum fetches { FETCHES_UNSEEN, FETCHES_MARKED /* see code_marks.h */, FETCHES_LOGGED };

struct instrumentation {
    engine_mask counters; /* the exact ones that it keeps */
    /* A counter for each block gives every exact counter for the price of one, but a read must go
     * through them all. Otherwise each block adds to running totals. */
    bool counts_blocks;
    enum fetches fetches;
    bool logs_data;
    bool labels_writes; /* or else they pass for reads */
    bool logs_records;  /* and leaves no access out */
};

static inline bool instrumentation_logs(const struct instrumentation *instrumentation)
{
    return instrumentation->logs_data || instrumentation->logs_records;
}

/* Whether the same code serves both. */
static inline bool instrumentation_equals(const struct instrumentation *one,
                                          const struct instrumentation *other)
{
    return one->counts_blocks == other->counts_blocks &&
           (one->counts_blocks || one->counters == other->counters) &&
           one->logs_data == other->logs_data && one->labels_writes == other->labels_writes &&
           one->fetches == other->fetches && one->logs_records == other->logs_records;
}

/* The exact counter that has the plain accesses of a kind. */
static inline enum engine_counter instrumentation_counter_of(enum access_kind kind)
{
    return kind == ACCESS_FETCH  ? ENGINE_INSTRUCTIONS
           : kind == ACCESS_READ ? ENGINE_PLAIN_READS
                                 : ENGINE_PLAIN_WRITES;
}

enum {
    LOG_WORDS = 1 << 14,   /* after which the log is full */
    TRACE_LOG_WORDS = 512, /* the most that one trace adds */
    LOG_ROOM = LOG_WORDS + (TRACE_DEPTHS + 1) * TRACE_LOG_WORDS,
    /* A running total is the sum of this many cells, so that additions need not wait for each
       other. */
    STRIPES = 16,
};

/* All that translated code writes. */
struct raw_data {
    alignas(64) uint64_t log[LOG_ROOM];
    struct code_marks code_marks;
    uint64_t running[ENGINE_EXACT_COUNTERS][STRIPES];
    uint64_t block_counts[MAX_BLOCKS];
};

/* Translated code writes only `block`, and zeroes the rest. */
struct record_header {
    uint32_t block;
    uint16_t steps_done;
    bool is_cut_short;
    bool has_string; /* the accesses of an unfinished string instruction are included */
};

_Static_assert(sizeof(struct record_header) == sizeof(uint64_t), "a header is one word");

/* A loop whose addresses each move by a fixed stride logs its first few iterations, and from then
 * on only this word, which says how many more accesses it has made. Each access of an iteration is
 * a stream. */
enum { MOST_STREAMS = 32, STRIDES_MARK = 1 << 24, STRIDES_STREAMS_AT = 16 };

static inline uint64_t word_of_strides(unsigned streams, unsigned accesses)
{
    return word_of_complex(STRIDES_MARK | streams << STRIDES_STREAMS_AT | accesses);
}

#endif
