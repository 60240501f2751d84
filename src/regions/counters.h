/* One thread's counters for its regions. A reading is the elapsed time in nanoseconds, less the
 * engine's, followed by a value for each of the plan's events. */
#ifndef REGIONS_COUNTERS_H
#define REGIONS_COUNTERS_H

#include "base/tsc_clock.h"
#include "regions/paths.h"
#include "regions/plan.h"
#include "sets/thread.h"
#include "sources/own_clock.h"

struct counters {
    struct plan *plan;
    int handle; /* of its running event set, or PAPI_NULL */
    const struct engine_activity *engine;
    struct own_clock *own; /* if the set needs the engine */
    struct tsc_clock elapsed;
    int64_t latest_ns; /* that has been read */
};

static inline size_t counters_width(const struct plan *plan)
{
    return 1 + plan->count;
}

/* These two need LOCK_REGIONS, so that a fork does not find them half done. The library must be up
 * for the first. */
int counters_start(struct counters *counters);
void counters_close(struct counters *counters);

/* These two fail if PAPI_shutdown has destroyed the event set. */
int counters_read_start(struct counters *counters, long long *start);
/* Also adds the reading's flags to the plan's. */
int counters_read_end(struct counters *counters, long long *end);

/* What a region gets for the two readings. `values` may be either of them. */
void counters_subtract(const struct plan *plan, const long long *start, const long long *end,
                       long long *values);

/* Moves an open call's first reading on, so that it gets nothing of what came between these two. */
void counters_leave_out(const struct plan *plan, const long long *before, const long long *after,
                        long long *start);

/* Adds one call's values to the path's totals. An instant event keeps its latest. */
void counters_fold(const struct plan *plan, const long long *values, struct path *path);
/* Adds another path's totals, of later calls. Nobody may be reading this one. */
void counters_fold_totals(const struct plan *plan, const long long *totals, long long calls,
                          struct path *path);

/* Turns a path's totals into the values of its record, in which an average is the calls' mean. */
void counters_finish_totals(const struct plan *plan, long long *totals, long long calls);

/* The mark is taken as a region begins. If the engine has run on the thread by its end, the second
 * flags the plan's clocks as perturbed. */
static inline unsigned counters_engine_mark(const struct counters *counters)
{
    return thread_engine_mark(counters->engine);
}

static inline void counters_flag_clocks(const struct counters *counters, unsigned engine_mark)
{
    if (counters->engine->starts != engine_mark &&
        !(counters->plan->clock_flags & PAPILLON_PERTURBED))
        counters->plan->clock_flags |= PAPILLON_PERTURBED;
}

#endif
