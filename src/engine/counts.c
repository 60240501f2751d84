#include "engine/counts.h"

#include <string.h>

#include "engine/log.h"

struct weights counts_weigh(const struct engine *engine, const struct block *block,
                            unsigned steps_done)
{
    struct weights sum = {0};
    sum.of[ENGINE_NOT_TAKEN] = block->follows_not_taken;
    sum.of[ENGINE_TAKEN] = (int16_t)-block->follows_not_taken;
    for (unsigned i = 0; i < steps_done; i++) {
        struct weight weight = engine->steps[block->first_step + i % block->step_count].weight;
        sum.has_arithmetic |= weight.counters >> ENGINE_FIRST_ARITHMETIC != 0;
        for (unsigned left = weight.counters; left; left &= left - 1) {
            enum engine_counter counter = __builtin_ctz(left);
            sum.of[counter] = (int16_t)(sum.of[counter] + weight_of(weight, counter));
        }
    }
    return sum;
}

/* Takes back what translated code has added for the whole block. */
static void undo_tallies(struct engine *engine, const struct point *point)
{
    const struct weights *weights = &engine->block_weights[point->block];
    unsigned left = point->tallies_done;
    if (engine->recipe.counts_blocks) {
        counts_add(engine->totals, weights, -(uint64_t)left);
        return;
    }
    for (int counter = 0; left; counter++) {
        if ((engine->recipe.counters & ENGINE_BIT(counter)) && weights->of[counter]) {
            engine->totals[counter] -= (uint64_t)weights->of[counter];
            left--;
        }
    }
}

void counts_cut_short(struct engine *engine, const struct point *point,
                      const uint64_t registers[REGISTERS])
{
    if (point->block == NO_BLOCK)
        return;
    log_cut_short(engine, point, registers);
    struct weights done = counts_weigh(engine, &engine->blocks[point->block], point->steps_done);
    counts_add(engine->totals, &done, 1);
    undo_tallies(engine, point);
}

void counts_add_block(struct engine *engine, uint32_t block)
{
    struct point whole = {.block = block, .steps_done = engine->blocks[block].step_count};
    counts_cut_short(engine, &whole, engine->registers);
}

static void add_tallies(const struct engine *engine, uint64_t totals[ENGINE_COUNTERS])
{
    if (engine->recipe.counts_blocks) {
        for (uint32_t i = 0; i < engine->block_count; i++) {
            uint64_t count = __atomic_load_n(&engine->block_counts[i], __ATOMIC_RELAXED);
            if (count)
                counts_add(totals, &engine->block_weights[i], count);
        }
        return;
    }
    for (engine_mask left = engine->recipe.counters; left; left &= left - 1) {
        int counter = __builtin_ctzll(left);
        uint64_t sum = totals[counter];
#pragma GCC unroll 16
        for (int stripe = 0; stripe < STRIPES; stripe++)
            sum += __atomic_load_n(&engine->running[counter][stripe], __ATOMIC_RELAXED);
        totals[counter] = sum;
    }
}

void counts_read(struct engine *engine, uint64_t totals[ENGINE_COUNTERS])
{
    log_replay(engine);
    /* GCC would turn memcpy into a string instruction, which is slow to start. */
    memmove(totals, engine->totals, sizeof engine->totals);
    add_tallies(engine, totals);
    counts_add_plain_accesses(totals);
}

void counts_settle(struct engine *engine)
{
    log_replay(engine);
    log_restart(engine);
    add_tallies(engine, engine->totals);
    memset(engine->running, 0, sizeof engine->running);
    if (engine->recipe.counts_blocks)
        memset(engine->block_counts, 0, engine->block_count * sizeof *engine->block_counts);
}
