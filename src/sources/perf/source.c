#include "sources/perf/perf.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/lock.h"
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

    _Atomic uint64_t counted_thread; /* 0 unless it is enabled, and counts that thread alone */
    _Atomic bool is_paused;          /* by that thread */
    struct group *next, **link;      /* in `all_groups` */
};

/* Under LOCK_PMU. */
static struct group *all_groups;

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
    if (on && target_is_own_thread(&group->layout.target))
        atomic_store_explicit(&group->counted_thread, group->thread, memory_order_release);
}

/* Before an enabled group's descriptors are touched, since another thread may have it paused. */
static void end_pauses(struct group *group)
{
    if (!group->is_enabled)
        return;
    group->counted_thread = 0;
    while (group->is_paused)
        sched_yield();
}

/* The kernel prefers the older of two groups, so in this order none is put on the PMU only to be
 * taken off again. The timekeepers come last, and backwards, which reading.c relies on. */
static bool switch_kernel_groups(const struct layout *layout, bool on)
{
    bool worked = true;
    for (size_t i = layout->timekeeper_count; i < layout->group_count; i++)
        worked &= perf_syscall_enable(layout->groups[i].slots[0].descriptor, on);
    for (size_t i = layout->timekeeper_count; i-- > 0;)
        worked &= perf_syscall_enable(layout->groups[i].slots[0].descriptor, on);
    return worked;
}

static bool enable(struct group *group, bool on)
{
    if (on == group->is_enabled)
        return true;
    end_pauses(group);
    bool worked = switch_kernel_groups(&group->layout, on);
    note_enabled(group, on);
    return worked;
}

void perf_pause_own_groups(void)
{
    for (struct group *group = all_groups; group; group = group->next) {
        group->is_paused = true;
        if (group->counted_thread == thread_serial())
            switch_kernel_groups(&group->layout, false);
        else
            group->is_paused = false;
    }
}

void perf_resume_own_groups(void)
{
    for (struct group *group = all_groups; group; group = group->next) {
        if (group->is_paused)
            switch_kernel_groups(&group->layout, true);
        group->is_paused = false;
    }
}

static struct group *create_group(void)
{
    struct group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    lock_take(LOCK_PMU);
    group->link = &all_groups;
    if ((group->next = all_groups))
        group->next->link = &group->next;
    all_groups = group;
    lock_release(LOCK_PMU);
    return group;
}

static void close_kernel_groups(struct group *group)
{
    end_pauses(group);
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

static int group_add(struct group **handle, const struct counter *counter,
                     const struct target *target, int64_t threshold)
{
    if (!*handle && !(*handle = create_group()))
        return error_out_of_memory();
    struct group *group = *handle;
    const struct layout *layout = &group->layout;
    group->layout.target = *target;
    group->holds_counters = counter->source != SOURCE_KERNEL;
    adopt(group);
    /* An event that joins a running group may not count until the next context switch. */
    enable(group, false);
    int result = layout_add(&group->layout, counter, threshold, counting_groups == 0);
    group->is_sampled |= result == PAPI_OK && threshold;
    if (result == PAPI_OK)
        group->is_plain = (group->is_plain || layout->member_count == 1) && !counter->sum &&
                          counter->provenance == PAPILLON_KERNEL && layout->group_count == 1 &&
                          layout->slot_count == layout->member_count;
    return result;
}

static void group_close(struct group *group)
{
    lock_take(LOCK_PMU);
    if ((*group->link = group->next))
        group->next->link = group->link;
    lock_release(LOCK_PMU);
    note_enabled(group, false);
    layout_free(&group->layout);
    free(group);
}

static int start(struct group *group, bool resumes)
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
        kernel_group->is_muted = resumes;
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

static int group_start(struct group *group)
{
    return start(group, false);
}

/* The parent's own events may be counting this process too, and would have to take turns. */
static int group_resume(struct group *group)
{
    if (group->holds_counters && (!group->layout.cores || group->layout.target.inherits))
        return error_set(PAPI_ECNFLCT, "it would compete with the parent's for the PMU's counters");
    return start(group, true);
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
    group->counted_thread = 0;
    group->uses_registers = false;
    group->is_being_scaled = false;
}

#define OPERATIONS                                                                                 \
    .add = group_add, .close = group_close, .start = group_start, .read = group_read,              \
    .read_baseline = group_read_baseline, .stop = group_stop, .forked = group_forked,              \
    .resume = group_resume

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
