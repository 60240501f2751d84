#include "sources/software/plan.h"

/* A kind of access is the bit of those served by L1; an outcome is a pattern of levels. Their
 * product repeats the pattern for each kind. */
#define FETCHES         ENGINE_BIT(ENGINE_SERVED(ACCESS_FETCH, 0))
#define READS           ENGINE_BIT(ENGINE_SERVED(ACCESS_READ, 0))
#define WRITES          ENGINE_BIT(ENGINE_SERVED(ACCESS_WRITE, 0))
#define HITS(level)     (1U << ((level)-1))
#define ACCESSES(level) ((2U << MODEL_CACHE_LEVELS) - HITS(level))
#define MISSES(level)   (ACCESSES(level) - HITS(level))

static const struct {
    engine_mask counters;
    int cache_level;
} definitions[PAPI_END_idx] = {
#define ONE(counter)              ENGINE_BIT(ENGINE_##counter)
#define COUNTED(preset, counters) [PAPI_##preset##_idx] = {counters, 0},
#define MODELLED                  COUNTED
#define CACHE(preset, level, kinds, outcome)                                                       \
    [PAPI_##preset##_idx] = {(kinds)*outcome(level), level},
#include "software_presets.def"
};

/* A level must be modelled if the sum tells what it serves from what lies beyond it. */
static unsigned depth_for(engine_mask counters)
{
    engine_mask differs = counters ^ counters >> 1;
    for (unsigned depth = MODEL_CACHE_LEVELS; depth > 1; depth--)
        for (int access = 0; access < ACCESS_KINDS; access++)
            if (differs & ENGINE_BIT(ENGINE_SERVED(access, depth - 1)))
                return depth;
    return 1;
}

/* A bit for each level that serves this kind of access. */
static unsigned levels_of(engine_mask counters, enum access_kind kind)
{
    return counters >> ENGINE_SERVED(kind, 0) & ((2U << MODEL_CACHE_LEVELS) - 1);
}

static unsigned details_for(engine_mask counters)
{
    const unsigned first_two = 3, fetches = levels_of(counters, ACCESS_FETCH),
                   reads = levels_of(counters, ACCESS_READ);
    return ((fetches & first_two) || (fetches && !reads) ? ENGINE_EACH_FETCH : 0) |
           (reads != levels_of(counters, ACCESS_WRITE) ? ENGINE_WRITES_APART : 0);
}

engine_mask plan_counters_of(int preset)
{
    return definitions[preset & PAPI_PRESET_AND_MASK].counters;
}

int plan_cache_level_of(int preset)
{
    return definitions[preset & PAPI_PRESET_AND_MASK].cache_level;
}

void plan_add(struct order *order, engine_mask counters)
{
    order->counters |= counters;
    if (counters & ENGINE_BIT(ENGINE_SINGLE_OPERATIONS))
        order->counters |= ENGINE_BIT(ENGINE_TILE_PRODUCTS);
    order->details |= details_for(counters);
    if (depth_for(counters) > order->geometry.cache_depth)
        order->geometry.cache_depth = depth_for(counters);
}
