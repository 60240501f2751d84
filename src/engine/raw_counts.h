/* What a thread has counted, in the form that translated code adds to. Another process can read it,
 * given the classes.
 *
 * A block that adds to one counter adds to that counter's running total. A block that adds to
 * several increments the cell of its class, which is all the blocks that add the same. */
#ifndef ENGINE_RAW_COUNTS_H
#define ENGINE_RAW_COUNTS_H

#include <stdalign.h>

#include "engine/engine.h"

enum {
    RAW_COUNTS_SIZE = 32 << 10,
    /* A running total is the sum of this many cells, so that additions need not wait for each
       other. */
    STRIPES = 16,
    MAX_CLASSES = 3584,
    NO_CLASS = 0,
};

/* What a run of a block adds to the exact counters. */
struct weights {
    int16_t of[ENGINE_EXACT_COUNTERS];
    bool has_arithmetic;
    uint8_t stripe; /* tells apart classes that are otherwise the same */
};

/* All zeros is empty. Any number of threads and processes may add to it at once. */
struct weight_classes {
    _Atomic uint32_t last;
    _Atomic uint16_t index[8192]; /* a hash table */
    struct weights of[MAX_CLASSES];
};

struct raw_counts {
    uint64_t totals[ENGINE_COUNTERS]; /* what is in neither of the arrays */
    /* These two are the host's. */
    uint32_t lost_logs;
    bool has_pending_log;
    alignas(64) uint64_t running[ENGINE_EXACT_COUNTERS][STRIPES];
    uint64_t by_class[MAX_CLASSES];
};

_Static_assert(sizeof(struct raw_counts) <= RAW_COUNTS_SIZE, "they have pages of their own");

static inline void weights_add(uint64_t totals[ENGINE_COUNTERS], const struct weights *weights,
                               uint64_t times)
{
    for (int counter = 0; counter < ENGINE_FIRST_ARITHMETIC; counter++)
        totals[counter] += times * (uint64_t)weights->of[counter];
    if (weights->has_arithmetic)
        for (int counter = ENGINE_FIRST_ARITHMETIC; counter < ENGINE_EXACT_COUNTERS; counter++)
            totals[counter] += times * (uint64_t)weights->of[counter];
}

/* The class of block number `block`, whose weights matter only for `counters`. NO_CLASS if it adds
 * to at most one of them, or if there is no room. */
unsigned weight_classes_find(struct weight_classes *classes, const struct weights *weights,
                             engine_mask counters, uint32_t block);

/* One more than the last class. */
unsigned weight_classes_end(const struct weight_classes *classes);

/* Adds the running totals of `counters`, and the cells, to `totals`. */
void raw_counts_add_arrays(const struct raw_counts *counts, const struct weight_classes *classes,
                           engine_mask counters, uint64_t totals[ENGINE_COUNTERS]);

/* The exact counter that has the plain accesses of a kind. */
static inline enum engine_counter raw_counts_counter_of(enum access_kind kind)
{
    return kind == ACCESS_FETCH  ? ENGINE_INSTRUCTIONS
           : kind == ACCESS_READ ? ENGINE_PLAIN_READS
                                 : ENGINE_PLAIN_WRITES;
}

/* Takes every fetch and plain access for a hit in L1, and every branch for predicted. The models
 * move those that miss. */
static inline void raw_counts_assume_hits(uint64_t totals[ENGINE_COUNTERS])
{
    totals[ENGINE_PREDICTED] += totals[ENGINE_TAKEN] + totals[ENGINE_NOT_TAKEN];
    for (int kind = 0; kind < ACCESS_KINDS; kind++)
        totals[ENGINE_SERVED(kind, 0)] += totals[raw_counts_counter_of(kind)];
}

static inline void raw_counts_add_overhead(struct raw_counts *counts, int64_t ns,
                                           bool has_translated)
{
    counts->totals[ENGINE_OVERHEAD_NS] += (uint64_t)ns;
    counts->totals[ENGINE_TRANSLATION_NS] += has_translated ? (uint64_t)ns : 0;
}

/* All of it. `counters` are the exact ones that are being counted. */
void raw_counts_read(const struct raw_counts *counts, const struct weight_classes *classes,
                     engine_mask counters, uint64_t totals[ENGINE_COUNTERS]);

#endif
