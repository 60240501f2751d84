/* What each preset means to the engine, and what to ask of the engine for it. This has no state,
 * and the command links it too. */
#ifndef SOURCES_SOFTWARE_PLAN_H
#define SOURCES_SOFTWARE_PLAN_H

#include <papi.h>

#include "engine/remote/shared.h"

/* The preset is their sum; 0 if it has no definition in software. */
engine_mask plan_counters_of(int preset);

/* The level of cache that it is about, from 1; else 0. */
int plan_cache_level_of(int preset);

/* Makes the order serve this sum too. */
void plan_add(struct order *order, engine_mask counters);

/* What the sum has gained. */
static inline long long plan_gain(engine_mask counters, const uint64_t *now, const uint64_t *before)
{
    uint64_t sum = 0;
    for (engine_mask left = counters; left; left &= left - 1) {
        int counter = __builtin_ctzll(left);
        sum += now[counter] - before[counter];
    }
    /* Hits fall short by one for an instruction that misses two lines. */
    return (long long)sum < 0 ? 0 : (long long)sum;
}

#define PLAN_TILES_RAN "the operations of AMX tile instructions cannot be counted"

/* Whether that is so of any of the counters. */
static inline bool plan_lacks_tiles(engine_mask counters, const uint64_t *now,
                                    const uint64_t *before)
{
    return (counters & ENGINE_BIT(ENGINE_SINGLE_OPERATIONS)) &&
           now[ENGINE_TILE_PRODUCTS] != before[ENGINE_TILE_PRODUCTS];
}

#endif
