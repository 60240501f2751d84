#include "sources/perf/perf.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/process_mark.h"
#include "sources/perf/reading.h"

struct group {
    struct layout layout;
    unsigned process; /* that mapped the pages */
    uint64_t thread;  /* the one that opened the descriptors */
    bool holds_counters, is_sampled, is_enabled, uses_registers;
    bool is_plain;          /* its totals are one kernel group's counts, as they come */
    _Atomic bool is_scaled; /* since its start */
    _Atomic bool is_being_scaled;
};

/* How many of the process's groups are on the cores' PMU. */
static _Atomic unsigned counting_groups;

/* Unlike a thread id, this is never used again by a later thread. */
static uint64_t thread_serial(void)
{
    static _Atomic uint64_t last;
    static _Thread_local uint64_t serial __attribute__((tls_model("initial-exec")));
    if (serial == 0)
        serial = ++last;
    return serial;
}

static void note_enabled(struct group *group, bool on)
{
    if (group->layout.cores && on != group->is_enabled)
        counting_groups += on ? 1 : -1;
    group->is_enabled = on;
}

/* The kernel prefers the older of two groups, so in this order none is put on the PMU only to be
 * taken off again. The timekeepers come last, and backwards, which reading.c relies on. */
static bool enable(struct group *group, bool on)
{
    const struct layout *layout = &group->layout;
    bool worked = true;
    for (size_t i = layout->timekeeper_count; on != group->is_enabled && i < layout->group_count;
         i++)
        worked &= perf_syscall_enable(layout->groups[i].slots[0].descriptor, on);
    for (size_t i = layout->timekeeper_count; on != group->is_enabled && i-- > 0;)
        worked &= perf_syscall_enable(layout->groups[i].slots[0].descriptor, on);
    note_enabled(group, on);
    return worked;
}

static void close_kernel_groups(struct group *group)
{
    for (size_t i = 0; i < group->layout.group_count; i++)
        kernel_group_close(&group->layout.groups[i], 0);
    note_enabled(group, false);
}

/* Descriptors count the thread that opened them. */
static void adopt(struct group *group)
{
    if (group->thread != thread_serial() && !target_is_foreign(&group->layout.target))
        close_kernel_groups(group);
    group->thread = thread_serial();
}

/* The kernel gives up some page faults if a signal is pending, so with a signal for each they would
 * recur without end. A program that asks for that itself gets it, as from PAPI. */
static int64_t period_for(const struct group *group, int64_t threshold)
{
    return threshold == 1 && group->layout.target.wants_stacks && !group->holds_counters
               ? 2
               : threshold;
}

static int group_add(struct group **handle, const struct counter *counter,
                     const struct target *target, int64_t threshold)
{
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    const struct layout *layout = &group->layout;
    group->layout.target = *target;
    group->holds_counters = counter->source != SOURCE_KERNEL;
    adopt(group);
    /* An event that joins a running group may not count until the next context switch. */
    enable(group, false);
    if (threshold && target->first_threshold)
        threshold = target->first_threshold;
    int result =
        layout_add(&group->layout, counter, period_for(group, threshold), counting_groups == 0);
    group->is_sampled |= result == PAPI_OK && threshold;
    if (result == PAPI_OK)
        group->is_plain = (group->is_plain || layout->member_count == 1) && !counter->sum &&
                          counter->provenance == PAPILLON_KERNEL && layout->group_count == 1 &&
                          layout->slot_count == layout->member_count;
    return result;
}

static void group_close(struct group *group)
{
    note_enabled(group, false);
    layout_free(&group->layout);
    free(group);
}

static int group_start(struct group *group)
{
    struct layout *layout = &group->layout;
    /* So that the first period is a whole one, and children from before the start do not count. */
    if (group->is_sampled || layout->target.inherits)
        close_kernel_groups(group);
    adopt(group);
    atomic_store_explicit(&group->is_scaled, false, memory_order_relaxed);
    group->uses_registers = layout_may_use_registers(layout) && !group->is_sampled &&
                            (group->process = process_mark_set());
    for (size_t i = 0; i < layout->member_count; i++)
        atomic_store_explicit(&layout->members[i].highest, 0, memory_order_relaxed);
    for (struct kernel_group *kernel_group = layout->groups;
         kernel_group < layout->groups + layout->group_count; kernel_group++) {
        if (kernel_group_open(kernel_group) != PAPI_OK ||
            kernel_group_prepare(kernel_group, group->uses_registers) != PAPI_OK)
            return error_code();
        group->uses_registers = kernel_group->uses_registers;
    }
    if (enable(group, true))
        return PAPI_OK;
    int result = error_from_errno("cannot enable the kernel's counters");
    enable(group, false);
    return result;
}

/* Each estimate builds on the one before, so neither another thread nor a handler may come between.
 */
static int read_scaled(struct group *group, enum reading_way way, long long *totals)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (atomic_exchange(&group->is_being_scaled, true))
        sched_yield();
    group->is_scaled = true;
    int result = reading_take(&group->layout, way, totals);
    group->is_being_scaled = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static int read_as(struct group *group, enum reading_way way, long long *totals)
{
    if (group->is_scaled)
        return read_scaled(group, way, totals);
    if (group->uses_registers && group->thread == thread_serial() &&
        group->process == process_mark_get() && reading_take_registers(&group->layout, totals))
        return PAPI_OK;
    int result = reading_take(&group->layout, READ_EXACT, totals);
    return result == READING_NEEDS_SCALING ? read_scaled(group, way, totals) : result;
}

static int group_read(struct group *group, long long *totals, unsigned *flags)
{
    if (group->is_plain)
        return kernel_group_read(group->layout.groups, (uint64_t *)totals, NULL);
    int result = read_as(group, READ_SCALED, totals);
    *flags |= group->is_scaled ? PAPILLON_SCALED : 0;
    return result;
}

static int group_read_baseline(struct group *group, long long *totals)
{
    return read_as(group, READ_BASELINE, totals);
}

static bool group_locate_register(const struct group *group, size_t position,
                                  struct pmu_register *reg)
{
    const struct layout *layout = &group->layout;
    const struct member *member = &layout->members[position];
    const struct portion *portion = &layout->portions[member->first_portion];
    *reg = layout->groups[portion->group].slots[portion->slot].reg;
    return group->uses_registers && layout->group_count == 1 && member->portion_count == 1 &&
           portion->weight == 1 && portion->scale == 0;
}

/* The kernel's own counts of a thread cost nothing to leave on, which saves two system calls for
 * each region. */
static void group_stop(struct group *group)
{
    const struct layout *layout = &group->layout;
    if (group->holds_counters || group->is_sampled || !target_is_own_thread(&layout->target) ||
        layout->group_count > 1 || layout->groups->slots->attributes.type != PERF_TYPE_SOFTWARE)
        enable(group, false);
}

static void group_forked(struct group *group)
{
    for (size_t i = 0; i < group->layout.group_count; i++)
        kernel_group_close_after_fork(&group->layout.groups[i]);
    note_enabled(group, false);
    group->uses_registers = false;
    group->is_being_scaled = false;
}

static void group_set_threshold(struct group *group, int64_t threshold)
{
    for (size_t i = 0; i < group->layout.group_count; i++) {
        const struct kernel_group *kernel_group = &group->layout.groups[i];
        for (size_t j = 0; j < kernel_group->open_count; j++)
            if (kernel_group->slots[j].attributes.sample_period)
                perf_syscall_set_period(kernel_group->slots[j].descriptor,
                                        (uint64_t)period_for(group, threshold));
    }
}

#define OPERATIONS                                                                                 \
    .add = group_add, .close = group_close, .start = group_start, .read = group_read,              \
    .read_baseline = group_read_baseline, .stop = group_stop,                                      \
    .set_threshold = group_set_threshold, .forked = group_forked

const struct source perf_core_source = {
    .traits = {.is_perturbed = true, .is_safe_in_handler = true, .scope = SCOPE_TARGET},
    OPERATIONS,
    .locate_register = group_locate_register,
};

const struct source perf_kernel_source = {
    .traits = {.is_perturbed = true, .is_safe_in_handler = true, .scope = SCOPE_TARGET},
    OPERATIONS,
};

const struct source perf_uncore_source = {
    .traits = {.is_perturbed = true, .is_safe_in_handler = true, .scope = SCOPE_NODE},
    OPERATIONS,
};
