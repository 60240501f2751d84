/* Cycles as the thread's processor time, less the engine's own, times the nominal frequency. */
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "sources/software/software.h"

struct group {
    size_t count;
    int64_t khz;
    clockid_t clock;
    struct engine_activity *engine;
    int64_t ns_at_start;
    _Atomic int64_t most_ns;
};

static int cycles_add(struct group **handle, const struct counter *counter,
                      const struct target *target, int64_t threshold)
{
    (void)target;
    (void)threshold;
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    (*handle)->count++;
    (*handle)->khz = counter->per_millisecond;
    return PAPI_OK;
}

static void cycles_close(struct group *group)
{
    free(group);
}

static int application_ns(const struct group *group, int64_t *ns)
{
    int64_t thread_ns = clock_ns(group->clock);
    *ns = thread_ns - group->engine->overhead_ns;
    return thread_ns >= 0 ? PAPI_OK : error_from_errno("cannot read the thread's clock");
}

static int cycles_start(struct group *group)
{
    pthread_getcpuclockid(pthread_self(), &group->clock);
    group->engine = engine_activity();
    group->most_ns = 0;
    int result = application_ns(group, &group->ns_at_start);
    group->engine->clocks += result == PAPI_OK;
    return result;
}

static void cycles_stop(struct group *group)
{
    group->engine->clocks--;
}

static int cycles_read(struct group *group, long long *totals, unsigned *flags)
{
    (void)flags;
    int64_t ns;
    int result = application_ns(group, &ns);
    /* The engine's time is taken off after the event, which must not make the count fall. */
    if (ns - group->ns_at_start > group->most_ns)
        group->most_ns = ns - group->ns_at_start;
    for (size_t i = 0; i < group->count; i++)
        totals[i] = clock_ns_to_cycles(group->most_ns, group->khz);
    return result;
}

const struct source cycles_source = {.add = cycles_add,
                                     .close = cycles_close,
                                     .start = cycles_start,
                                     .read = cycles_read,
                                     .stop = cycles_stop};
