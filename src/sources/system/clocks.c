#include "sources/system/system.h"

#include <pthread.h>

#include "base/error.h"
#include "engine/engine.h"
#include "sources/thread_clock.h"
#include "util/array.h"

struct group {
    size_t count;
    int64_t *khz; /* of each counter; 0 for nanoseconds */
    bool has_cycles, has_kernel_event;
    unsigned process;
    struct thread_clock *owner;
    clockid_t clock;
    struct engine_activity *engine;
    int64_t ns_at_start, overhead_at_start;
    _Atomic int64_t most_ns;
};

bool clocks_can_count(const struct counter *counter, const struct target *target)
{
    return counter->source == SOURCE_KERNEL && counter->type == PERF_TYPE_SOFTWARE &&
           !counter->sum && counter->config <= PERF_COUNT_SW_TASK_CLOCK &&
           target_is_own_thread(target);
}

static int clocks_add(struct group **handle, const struct counter *counter,
                      const struct target *target, int64_t threshold)
{
    (void)target;
    (void)threshold;
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    int64_t *khz = array_grow(group->khz, group->count, sizeof *khz);
    if (!khz)
        return error_out_of_memory();
    group->khz = khz;
    bool is_cycles = counter->provenance == PAPILLON_ESTIMATED;
    khz[group->count++] = is_cycles ? counter->per_millisecond : 0;
    group->has_cycles |= is_cycles;
    group->has_kernel_event |= !is_cycles;
    return PAPI_OK;
}

static void clocks_close(struct group *group)
{
    free(group->khz);
    free(group);
}

static int clocks_start(struct group *group)
{
    thread_clock_prepare(group->has_kernel_event);
    group->process = process_mark_set();
    pthread_getcpuclockid(pthread_self(), &group->clock);
    group->owner = &thread_clock;
    group->engine = engine_activity();
    if (group->has_cycles)
        group->engine->clocks++;
    atomic_store_explicit(&group->most_ns, 0, memory_order_relaxed);
    group->overhead_at_start = group->engine->overhead_ns;
    group->ns_at_start = thread_clock_ns();
    return PAPI_OK;
}

static void clocks_stop(struct group *group)
{
    if (group->has_cycles)
        group->engine->clocks--;
}

/* Another thread must not be told less than the owner has been. */
static int64_t owners_ns(const struct group *group)
{
    if (group->owner == &thread_clock)
        return thread_clock_ns();
    int64_t latest = group->owner->tsc.latest, ns = clock_ns(group->clock);
    return ns < 0 || ns > latest ? ns : latest;
}

/* The engine's time is taken off after the event, which must not make the count fall. */
static int64_t without_engine(struct group *group, int64_t ns)
{
    ns -= group->engine->overhead_ns - group->overhead_at_start;
    int64_t most = atomic_load_explicit(&group->most_ns, memory_order_relaxed);
    if (ns > most)
        atomic_store_explicit(&group->most_ns, ns, memory_order_relaxed);
    return ns > most ? ns : most;
}

static int clocks_read(struct group *group, long long *totals, unsigned *flags)
{
    (void)flags;
    if (group->process && group->process != process_mark_get())
        return error_set(PAPI_ECLOST, "the set was started by the parent process");
    int64_t ns = owners_ns(group);
    if (ns < 0)
        return error_from_errno("cannot read the thread's clock");
    ns -= group->ns_at_start;
    for (size_t i = 0; i < group->count; i++)
        totals[i] =
            group->khz[i] ? clock_ns_to_cycles(without_engine(group, ns), group->khz[i]) : ns;
    return PAPI_OK;
}

static struct clock_scale clocks_scale(const struct group *group, size_t position)
{
    return (struct clock_scale){group->ns_at_start, group->khz[position]};
}

const struct source clocks_source = {
    .traits = {.is_perturbed = true, .is_safe_in_handler = true, .scope = SCOPE_TARGET},
    .add = clocks_add,
    .close = clocks_close,
    .start = clocks_start,
    .read = clocks_read,
    .stop = clocks_stop,
    .clock_scale = clocks_scale,
};
