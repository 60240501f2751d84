/* The state of replay, which turns what translated code has counted and logged into totals, model
 * events and samples. Any thread that holds the engine's lock may replay. */
#ifndef ENGINE_REPLAY_REPLAY_H
#define ENGINE_REPLAY_REPLAY_H

#include "engine/replay/models.h"
#include "engine/replay/samplers.h"
#include "engine/translate/instrumentation.h"

struct replay {
    /* Of the translated code. */
    const struct instrumentation *instrumentation;
    const struct block_table *table;
    struct raw_data *raw;
    uint64_t **log_end;

    const uint64_t *replayed;         /* how far the log has been */
    uintptr_t open_branch;            /* the pc of one whose direction is still unknown, or 0 */
    uint64_t totals[ENGINE_COUNTERS]; /* apart from what `raw` still holds */
    struct samplers samplers;
    struct models models;
    uint64_t gathered[BATCH + WIDEST_VECTOR]; /* for words.c */
};

/* Who is replaying: the thread whose log it is, or another. */
enum replayer { BY_OWN_THREAD, BY_OTHER_THREAD };

/* Takes every fetch and plain access for a hit in L1. The models move those that miss. */
static inline void replay_add_plain_accesses(uint64_t totals[ENGINE_COUNTERS])
{
    for (int kind = 0; kind < ACCESS_KINDS; kind++)
        totals[ENGINE_SERVED(kind, 0)] += totals[instrumentation_counter_of(kind)];
}

#endif
