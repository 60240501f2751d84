/* Turns what translated code has counted into totals, and keeps them exact when a block is cut
 * short. */
#ifndef ENGINE_COUNTS_H
#define ENGINE_COUNTS_H

#include "engine/state.h"

/* What the first `steps_done` steps of one run of `block` add. */
struct weights counts_weigh(const struct engine *engine, const struct block *block,
                            unsigned steps_done);

/* Adds `times` such runs to `totals`. */
static inline void counts_add(uint64_t totals[ENGINE_COUNTERS], const struct weights *weights,
                              uint64_t times)
{
    for (int counter = 0; counter < ENGINE_FIRST_ARITHMETIC; counter++)
        totals[counter] += times * (uint64_t)weights->of[counter];
    if (weights->has_arithmetic)
        for (int counter = ENGINE_FIRST_ARITHMETIC; counter < ENGINE_EXACT_COUNTERS; counter++)
            totals[counter] += times * (uint64_t)weights->of[counter];
}

/* Takes every fetch and plain access for a hit in L1. The models move those that miss. */
static inline void counts_add_plain_accesses(uint64_t totals[ENGINE_COUNTERS])
{
    for (int kind = 0; kind < ENGINE_ACCESS_KINDS; kind++)
        totals[ENGINE_SERVED(kind, 0)] += totals[recipe_counter_of(kind)];
}

/* Makes the counts say that the thread ran just the steps that `point` says are done. `registers`
 * are the application's. */
void counts_cut_short(struct engine *engine, const struct point *point,
                      const uint64_t registers[REGISTERS]);

/* Counts a block without memory accesses that the dispatcher has run itself. */
void counts_add_block(struct engine *engine, uint32_t block);

void counts_read(struct engine *engine, uint64_t totals[ENGINE_COUNTERS]);

/* Moves everything into `totals`, so that the blocks can be forgotten. Only on the engine's thread.
 */
void counts_settle(struct engine *engine);

#endif
