#include "engine/replay/counts.h"

#include <stdatomic.h>
#include <string.h>

#include "engine/replay/log.h"

/* Takes back what translated code has added for the whole block. */
static void undo_counting(struct replay *replay, const struct pc_map_entry *entry)
{
    const struct weights *weights = &replay->table->weights[entry->block];
    unsigned left = entry->counts_done;
    if (replay->table->blocks[entry->block].weight_class != NO_CLASS) {
        weights_add(replay->totals, weights, -(uint64_t)left);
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
    if (entry->block == NO_BLOCK) {
        counts_add_instructions(replay, entry->steps_done);
        return;
    }
    log_cut_short(replay, entry, registers);
    struct weights done = block_table_weigh(replay->table, &replay->table->blocks[entry->block],
                                            (unsigned)entry->steps_done);
    weights_add(replay->totals, &done, 1);
    undo_counting(replay, entry);
}

void counts_add_block(struct replay *replay, uint32_t block)
{
    static const uint64_t unused[MAX_REGISTERS];
    struct pc_map_entry whole = {.block = block,
                                 .steps_done = replay->table->blocks[block].step_count};
    counts_cut_short(replay, &whole, unused);
}

void counts_read(struct replay *replay, uint64_t totals[ENGINE_COUNTERS])
{
    log_replay(replay);
    raw_counts_read(&replay->raw->counts, replay->classes, replay->instrumentation->counters,
                    totals);
}

void counts_make_seconds(const struct replay *second, uint64_t totals[ENGINE_COUNTERS])
{
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] =
            second->totals[counter] + (counter < ENGINE_EXACT_COUNTERS ? totals[counter] : 0);
    raw_counts_assume_hits(totals);
}

void counts_note_work(const struct replay *replay, struct engine_activity *activity)
{
    const struct raw_counts *counts = &replay->raw->counts;
    uint64_t totals[ENGINE_COUNTERS] = {[ENGINE_INSTRUCTIONS] =
                                            counts->totals[ENGINE_INSTRUCTIONS]};
    raw_counts_add_arrays(counts, replay->classes, ENGINE_BIT(ENGINE_INSTRUCTIONS), totals);
    uint64_t pending = (uint64_t)(*replay->log_end - replay->replayed);
    atomic_store_explicit(&activity->instructions, totals[ENGINE_INSTRUCTIONS],
                          memory_order_relaxed);
    atomic_store_explicit(&activity->lookups, counts->totals[ENGINE_LOOKUPS], memory_order_relaxed);
    atomic_store_explicit(&activity->logged, counts->totals[ENGINE_LOGGED] + pending,
                          memory_order_relaxed);
    atomic_store_explicit(&activity->branches, counts->totals[ENGINE_LOGGED_BRANCHES],
                          memory_order_relaxed);
    atomic_store_explicit(&activity->surprises, counts->totals[ENGINE_SURPRISES],
                          memory_order_relaxed);
    atomic_store_explicit(&activity->compared, counts->totals[ENGINE_COMPARED],
                          memory_order_relaxed);
    atomic_store_explicit(&activity->kernel_ns, counts->totals[ENGINE_KERNEL_NS],
                          memory_order_relaxed);
    atomic_store_explicit(&activity->translation_ns, counts->totals[ENGINE_TRANSLATION_NS],
                          memory_order_relaxed);
}

void counts_settle(struct replay *replay)
{
    struct raw_counts *counts = &replay->raw->counts;
    raw_counts_add_arrays(counts, replay->classes, replay->instrumentation->counters,
                          counts->totals);
    memset(counts->running, 0, sizeof counts->running);
    if (replay->classes->last) {
        memset(counts->by_class, 0, weight_classes_end(replay->classes) * sizeof *counts->by_class);
        memset(replay->classes, 0, offsetof(struct weight_classes, of));
    }
}
