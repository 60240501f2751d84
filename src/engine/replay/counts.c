#include "engine/replay/counts.h"

#include <string.h>

#include "engine/replay/log.h"

static inline void add_weights(uint64_t totals[ENGINE_COUNTERS], const struct weights *weights,
                               uint64_t times)
{
    for (int counter = 0; counter < ENGINE_FIRST_ARITHMETIC; counter++)
        totals[counter] += times * (uint64_t)weights->of[counter];
    if (weights->has_arithmetic)
        for (int counter = ENGINE_FIRST_ARITHMETIC; counter < ENGINE_EXACT_COUNTERS; counter++)
            totals[counter] += times * (uint64_t)weights->of[counter];
}

/* Takes back what translated code has added for the whole block. */
static void undo_counting(struct replay *replay, const struct pc_map_entry *entry)
{
    const struct weights *weights = &replay->table->weights[entry->block];
    unsigned left = entry->counts_done;
    if (replay->instrumentation->counts_blocks) {
        add_weights(replay->totals, weights, -(uint64_t)left);
        return;
    }
    for (int counter = 0; left; counter++) {
        if ((replay->instrumentation->counters & ENGINE_BIT(counter)) && weights->of[counter]) {
            replay->totals[counter] -= (uint64_t)weights->of[counter];
            left--;
        }
    }
}

void counts_cut_short(struct replay *replay, const struct pc_map_entry *entry,
                      const uint64_t registers[MAX_REGISTERS])
{
    if (entry->block == NO_BLOCK)
        return;
    log_cut_short(replay, entry, registers);
    struct weights done =
        block_table_weigh(replay->table, &replay->table->blocks[entry->block], entry->steps_done);
    add_weights(replay->totals, &done, 1);
    undo_counting(replay, entry);
}

void counts_add_block(struct replay *replay, uint32_t block)
{
    static const uint64_t unused[MAX_REGISTERS];
    struct pc_map_entry whole = {.block = block,
                                 .steps_done = replay->table->blocks[block].step_count};
    counts_cut_short(replay, &whole, unused);
}

static void add_raw_counts(const struct replay *replay, uint64_t totals[ENGINE_COUNTERS])
{
    if (replay->instrumentation->counts_blocks) {
        for (uint32_t i = 0; i < replay->table->count; i++) {
            uint64_t count = __atomic_load_n(&replay->raw->block_counts[i], __ATOMIC_RELAXED);
            if (count)
                add_weights(totals, &replay->table->weights[i], count);
        }
        return;
    }
    for (engine_mask left = replay->instrumentation->counters; left; left &= left - 1) {
        int counter = __builtin_ctzll(left);
        uint64_t sum = totals[counter];
#pragma GCC unroll 16
        for (int stripe = 0; stripe < STRIPES; stripe++)
            sum += __atomic_load_n(&replay->raw->running[counter][stripe], __ATOMIC_RELAXED);
        totals[counter] = sum;
    }
}

void counts_read(struct replay *replay, enum replayer by, uint64_t totals[ENGINE_COUNTERS])
{
    log_replay(replay, by);
    /* GCC would turn memcpy into a string instruction, which is slow to start. */
    memmove(totals, replay->totals, sizeof replay->totals);
    add_raw_counts(replay, totals);
    replay_add_plain_accesses(totals);
}

void counts_settle(struct replay *replay)
{
    log_replay(replay, BY_OWN_THREAD);
    log_restart(replay);
    add_raw_counts(replay, replay->totals);
    memset(replay->raw->running, 0, sizeof replay->raw->running);
    if (replay->instrumentation->counts_blocks)
        memset(replay->raw->block_counts, 0,
               replay->table->count * sizeof *replay->raw->block_counts);
}
