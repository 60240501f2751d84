#include "sources/system/system.h"

#include <pthread.h>

#include "base/error.h"
#include "sources/own_clock.h"
#include "util/array.h"

struct member {
    enum own_time time;
    int64_t khz;          /* at which that is turned into cycles; or 0 */
    _Atomic int64_t most; /* that it has been read as */
};

struct group {
    size_t count;
    struct member *members;
    int64_t nominal_khz; /* if it needs the processor's speed, or the kernel's share */
    bool has_kernel_event, is_running;
    unsigned process;
    struct thread_clock *owner;
    struct own_clock *own;
    clockid_t clock;
    int64_t at_start[OWN_TIMES];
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
    (void)threshold;
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    struct member *members = array_grow(group->members, group->count, sizeof *members);
    if (!members)
        return error_out_of_memory();
    group->members = members;
    struct member *member = &members[group->count++];
    *member = (struct member){.time = OWN_NS};
    if (counter->provenance != PAPILLON_ESTIMATED) {
        group->has_kernel_event = true;
        return PAPI_OK;
    }
    bool is_user = !(target->domain & PAPI_DOM_KERNEL), is_real = counter->config2 == CYCLES_REAL;
    group->nominal_khz = (int64_t)counter->config1;
    member->time = is_real ? OWN_CYCLES + is_user : OWN_NS + is_user;
    member->khz = is_real ? 0 : group->nominal_khz;
    return PAPI_OK;
}

static void clocks_close(struct group *group)
{
    free(group->members);
    free(group);
}

static int clocks_start(struct group *group)
{
    thread_clock_prepare(group->has_kernel_event);
    group->process = process_mark_set();
    pthread_getcpuclockid(pthread_self(), &group->clock);
    group->owner = &thread_clock;
    group->is_running = true;
    group->own = own_clock_open(group->nominal_khz);
    for (size_t i = 0; i < group->count; i++)
        atomic_store_explicit(&group->members[i].most, 0, memory_order_relaxed);
    own_clock_read(group->own, group->clock, thread_clock_ns(), group->at_start);
    return PAPI_OK;
}

static void clocks_stop(struct group *group)
{
    own_clock_close(group->own, group->nominal_khz);
    group->is_running = false;
}

static void clocks_forked(struct group *group)
{
    if (group->is_running && group->owner == &thread_clock)
        clocks_stop(group);
}

/* Another thread must not be told less than the owner has been. */
static int64_t owners_ns(const struct group *group)
{
    if (group->owner == &thread_clock)
        return thread_clock_ns();
    int64_t latest = group->owner->tsc.latest, ns = clock_ns(group->clock);
    return ns < 0 || ns > latest ? ns : latest;
}

static int64_t total_of(const struct group *group, const struct member *member,
                        const int64_t times[OWN_TIMES])
{
    int64_t gain = times[member->time] - group->at_start[member->time];
    return member->khz ? clock_ns_to_cycles(gain, member->khz) : gain;
}

/* What is taken off after the event must not make a count fall. */
static int clocks_read(struct group *group, long long *totals, unsigned *flags)
{
    (void)flags;
    if (group->process && group->process != process_mark_get())
        return error_set(PAPI_ECLOST, "the set was started by the parent process");
    int64_t ns = owners_ns(group), times[OWN_TIMES];
    if (ns < 0)
        return error_from_errno("cannot read the thread's clock");
    own_clock_read(group->own, group->clock, ns, times);
    for (struct member *member = group->members; member < group->members + group->count; member++) {
        int64_t total = total_of(group, member, times);
        int64_t most = atomic_load_explicit(&member->most, memory_order_relaxed);
        if (total > most)
            atomic_store_explicit(&member->most, total, memory_order_relaxed);
        *totals++ = total > most ? total : most;
    }
    return PAPI_OK;
}

static struct clock_scale clocks_scale(const struct group *group, size_t position)
{
    const struct member *member = &group->members[position];
    const struct own_mark *mark = own_clock_mark(group->own);
    return (struct clock_scale){mark->ns, mark->until_ns, total_of(group, member, mark->times),
                                member->time >= OWN_CYCLES ? mark->khz : member->khz};
}

const struct source clocks_source = {
    .traits = {.is_perturbed = true, .is_safe_in_handler = true, .scope = SCOPE_TARGET},
    .add = clocks_add,
    .close = clocks_close,
    .start = clocks_start,
    .read = clocks_read,
    .stop = clocks_stop,
    .forked = clocks_forked,
    .clock_scale = clocks_scale,
};
