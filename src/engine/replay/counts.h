/* Turns what translated code has counted into totals, and keeps them exact when a block is cut
 * short. */
#ifndef ENGINE_REPLAY_COUNTS_H
#define ENGINE_REPLAY_COUNTS_H

#include "engine/replay/replay.h"

void counts_read(struct replay *replay, uint64_t totals[ENGINE_COUNTERS]);

/* The rest are only for the thread that is counted. */

/* Makes the counts say that the thread ran just the steps that `entry` says are done. `registers`
 * are the application's. */
void counts_cut_short(struct replay *replay, const struct pc_map_entry *entry,
                      const uint64_t registers[MAX_REGISTERS]);

/* Counts a block without memory accesses that the dispatcher has run itself. */
void counts_add_block(struct replay *replay, uint32_t block);

/* Moves everything into `totals`, and forgets the classes, before other counters are counted. There
 * must be no translated code. */
void counts_settle(struct replay *replay);

static inline void counts_add_instructions(struct replay *replay, int count)
{
    replay->totals[ENGINE_INSTRUCTIONS] += (uint64_t)(int64_t)count;
}

/* Turns the first replay's totals into those of a second, whose own exact ones lack them. */
void counts_make_seconds(const struct replay *second, uint64_t totals[ENGINE_COUNTERS]);

/* The thread itself needs no lock for this. */
void counts_note_work(const struct replay *replay, struct engine_activity *activity);

#endif
