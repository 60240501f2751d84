/* The critical sections of restartable sequences (rseq) that a thread has met.
 *
 * A section is found by the instruction that takes its descriptor's address, or else when the
 * dispatcher sees the descriptor armed. The kernel forgets where in a section a thread was, so each
 * translated instruction becomes a section of its own, and is counted after it has run. Between two
 * of them an interruption disarms the thread, which the next one notices as it arms itself. */
#ifndef ENGINE_TRANSLATE_RSEQ_H
#define ENGINE_TRANSLATE_RSEQ_H

#include "engine/translate/code_cache.h"
#include "engine/translate/code_map.h"

struct rseq_section {
    uintptr_t start, end, abort;
};

enum { MAX_RSEQ_SECTIONS = 4096 };

struct rseq_state {
    volatile uint64_t *cell; /* where the thread arms a descriptor; NULL if that is not known */
    uint32_t signature;      /* that comes before each abort address */
    uintptr_t last_armed;
    size_t count;
    struct rseq_section known[MAX_RSEQ_SECTIONS]; /* in address order */
};

/* Takes the cell from the area that the kernel has accepted; NULL for none. */
void rseq_set_area(struct rseq_state *rseq, const void *area, uint32_t signature);

/* The same, for the area that the C library registers. */
void rseq_find_area(struct rseq_state *rseq, uintptr_t thread_pointer);

/* True if `address` holds the descriptor of a section near `pc` that was not known. */
bool rseq_learn(struct rseq_state *rseq, uintptr_t address, uintptr_t pc);

/* True if the application has armed a section that was not known. It is then aborted. */
bool rseq_learn_armed(struct rseq_state *rseq);

/* The section that has `pc`, or NULL. */
const struct rseq_section *rseq_section_at(const struct rseq_state *rseq, uintptr_t pc);

/* Cuts `range` down to the part around `pc` that is all in one section, or in none. */
void rseq_narrow(const struct rseq_state *rseq, uintptr_t pc, struct code_range *range);

/* Disarms the thread if a descriptor in the cache is armed, which aborts any section that it is in.
 * Must come before translated code is thrown away or left for good. */
void rseq_disarm(struct rseq_state *rseq, const struct code_cache *cache);

#endif
