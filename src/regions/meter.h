/* One thread's counters for its regions. A reading is the elapsed time in nanoseconds, followed by
 * a value for each of the plan's events. */
#ifndef REGIONS_METER_H
#define REGIONS_METER_H

#include "base/tsc_clock.h"
#include "engine/engine.h"
#include "regions/paths.h"
#include "regions/plan.h"

struct meter {
    struct plan *plan;
    int handle; /* of its running event set, or PAPI_NULL */
    const struct engine_activity *engine;
    struct tsc_clock elapsed;
};

static inline size_t meter_width(const struct plan *plan)
{
    return 1 + plan->count;
}

/* These two need LOCK_REGIONS, so that a fork does not find them half done. The library must be up
 * for the first. */
int meter_start(struct meter *meter);
void meter_close(struct meter *meter);

/* These two fail if PAPI_shutdown has destroyed the event set. */
int meter_read_start(struct meter *meter, long long *start);
/* Also adds the reading's flags to the plan's. */
int meter_read_end(struct meter *meter, long long *end);

/* What a region gets for the two readings. `values` may be either of them. */
void meter_subtract(const struct plan *plan, const long long *start, const long long *end,
                    long long *values);

/* Adds one call's values to the path's totals. An instant event keeps its latest. */
void meter_fold(const struct plan *plan, const long long *values, struct path *path);

/* A number that changes if the engine runs on this thread from now on, and a way to flag the
 * plan's clocks if it has. */
static inline unsigned meter_engine_mark(const struct meter *meter)
{
    return meter->engine->starts - meter->engine->running;
}

static inline void meter_flag_clocks(const struct meter *meter, unsigned engine_mark)
{
    if (meter->engine->starts != engine_mark && !(meter->plan->clock_flags & PAPILLON_PERTURBED))
        meter->plan->clock_flags |= PAPILLON_PERTURBED;
}

#endif
