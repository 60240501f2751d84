#include "runtime/overhead.h"

#include "engine/reading.h"
#include "engine/system.h"
#include "runtime/tenant.h"

void overhead_start(struct engine *engine)
{
    struct overhead_clock *clock = &thread_of(engine)->clock;
    const struct engine_activity *activity = tenant_activity(thread_of(engine)->tenant);
    if (!engine->translator.instrumentation.is_timed && !(activity && activity->clocks))
        return;
    clock->entries = engine->translator.cache.entries.count;
    clock->since_ns = stopwatch_start(&clock->watch);
}

void overhead_stop(struct engine *engine)
{
    struct overhead_clock *clock = &thread_of(engine)->clock;
    if (!clock->since_ns)
        return;
    int64_t stretch_ns = stopwatch_stop(&clock->watch, clock->since_ns);
    raw_counts_add_overhead(&engine->raw.counts, stretch_ns,
                            engine->translator.cache.entries.count != clock->entries);
    struct engine_activity *activity = tenant_activity(thread_of(engine)->tenant);
    if (activity && !thread_of(engine)->task.is_borrower)
        activity->overhead_ns += stretch_ns;
    clock->since_ns = 0;
}

void overhead_note_sleep(const struct system_call *call)
{
    bool has_clock = (uint32_t)call->number == SYS_clock_nanosleep;
    const struct timespec *asked = (const void *)call->arguments[has_clock ? 2 : 0];
    if (!(process.order.details & ENGINE_TIMED) || !process_is_counted() ||
        (has_clock && call->arguments[1]) || !reading_can_read(asked, sizeof *asked) ||
        (uint64_t)asked->tv_sec > INT32_MAX || (uint64_t)asked->tv_nsec >= NS_PER_SECOND)
        return;
    int64_t ns = asked->tv_sec * NS_PER_SECOND + asked->tv_nsec;
    _Atomic int64_t *longest = &process.shared.header->longest_sleep_ns;
    for (int64_t seen = *longest; seen < ns && !atomic_compare_exchange_weak(longest, &seen, ns);)
        continue;
}
