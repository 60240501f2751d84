#include "sources/perf/kernel_group.h"

#include <errno.h>
#include <sched.h>

#include "base/error.h"
#include "base/sample_signal.h"
#include "sources/perf/pmu.h"
#include "util/array.h"
#include "util/clock.h"

/* The words of what the kernel gives for a leader. A lone event has its value in place of the
 * count. */
enum { WORD_COUNT, WORD_ENABLED, WORD_RUNNING, WORD_VALUES };

struct slot kernel_group_slot_for(const struct part *part, int domain, const struct target *target)
{
    bool is_breakpoint = part->type == PERF_TYPE_BREAKPOINT;
    bool is_core = part->device && part->device->scope == DEVICE_CORE;
    return (struct slot){
        .attributes =
            {
                .type = part->type,
                .config = is_breakpoint ? 0 : part->config[0],
                .bp_type = is_breakpoint ? (uint32_t)part->config[0] : 0,
                .config1 = part->config[1],
                .config2 = part->config[2],
                .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                .inherit = target->inherits,
                .exclude_user = !(domain & PAPI_DOM_USER),
                .exclude_kernel = !(domain & PAPI_DOM_KERNEL),
                .exclude_hv = !(domain & PAPI_DOM_SUPERVISOR),
                .exclude_guest = is_core && target->cpu < 0, /* Apple's PMUs insist */
            },
        .name = part->name,
    };
}

/* A sampled slot serves those who only count, too. */
size_t kernel_group_find(const struct kernel_group *group, const struct slot *slot)
{
    size_t position = 0;
    for (; position < group->count; position++) {
        const struct perf_event_attr *a = &group->slots[position].attributes,
                                     *b = &slot->attributes;
        if (a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
            a->config2 == b->config2 && a->bp_type == b->bp_type &&
            a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
            a->exclude_hv == b->exclude_hv &&
            (!b->sample_period || a->sample_period == b->sample_period))
            break;
    }
    return position;
}

static bool is_read_as_group(const struct kernel_group *group)
{
    return group->slots[0].attributes.read_format & PERF_FORMAT_GROUP;
}

int kernel_group_append(struct kernel_group *group, const struct slot *slot)
{
    struct slot *slots = array_grow(group->slots, group->count, sizeof *slots);
    if (!slots)
        return error_out_of_memory();
    group->slots = slots;
    /* An event on its own is quicker to read without the group's format. */
    if (group->count && !is_read_as_group(group)) {
        kernel_group_close(group, 0);
        slots[0].attributes.read_format |= PERF_FORMAT_GROUP;
    }
    slots[group->count] = *slot;
    slots[group->count].attributes.disabled = group->count == 0;
    group->count++;
    return PAPI_OK;
}

int kernel_group_no_room(const char *name)
{
    return error_set(PAPI_ECNFLCT,
                     "the PMU has no counter left for %s beside the set's other events; "
                     "PAPI_set_multiplex would share them",
                     name);
}

static int explain_refusal(const struct kernel_group *group, const struct slot *slot)
{
    if (group->device && group->open_count && (errno == EINVAL || errno == ENOSPC)) {
        struct perf_event_attr off = slot->attributes;
        off.disabled = true;
        int alone = perf_syscall_open(&off, &group->target, -1);
        if (alone >= 0) {
            perf_syscall_close(alone);
            return kernel_group_no_room(slot->name);
        }
    }
    return pmu_explain_refusal(slot->name, &slot->attributes, &group->target);
}

int kernel_group_open(struct kernel_group *group)
{
    for (; group->open_count < group->count; group->open_count++) {
        struct slot *slot = &group->slots[group->open_count];
        slot->descriptor = perf_syscall_open(&slot->attributes, &group->target,
                                             group->open_count ? group->slots[0].descriptor : -1);
        if (slot->descriptor < 0)
            return explain_refusal(group, slot);
        /* Before the first start there is no signal yet, and 0 would ask for SIGIO. */
        if (slot->attributes.sample_period && !group->is_muted && sample_signal_number() &&
            !perf_syscall_signal_overflows(slot->descriptor, sample_signal_number())) {
            perf_syscall_close(slot->descriptor);
            return error_from_errno("cannot sample %s", slot->name);
        }
    }
    return PAPI_OK;
}

void kernel_group_close(struct kernel_group *group, size_t kept)
{
    while (group->open_count > kept) {
        struct slot *slot = &group->slots[--group->open_count];
        if (slot->reg.page)
            perf_syscall_unmap(slot->reg.page);
        slot->reg.page = NULL;
        perf_syscall_close(slot->descriptor);
    }
    group->uses_registers = false;
}

void kernel_group_close_after_fork(struct kernel_group *group)
{
    for (size_t i = 0; i < group->open_count; i++)
        group->slots[i].reg.page = NULL;
    kernel_group_close(group, 0);
}

/* The kernel refuses to read a group while a child's copy of it is half made, or half gone. */
static __attribute__((noinline)) long read_when_settled(int descriptor, uint64_t *words,
                                                        size_t size)
{
    int64_t limit = clock_ns(CLOCK_MONOTONIC) + 2 * (int64_t)NS_PER_SECOND;
    long got;
    do
        sched_yield();
    while ((got = perf_syscall_read(descriptor, words, size)) < 0 && errno == ECHILD &&
           clock_ns(CLOCK_MONOTONIC) < limit);
    return got;
}

static inline int read_words(const struct kernel_group *group, uint64_t *words)
{
    bool is_group = is_read_as_group(group);
    size_t size = (WORD_VALUES + (is_group ? group->count : 0)) * sizeof *words;
    long got = perf_syscall_read(group->slots[0].descriptor, words, size);
    if (got < 0 && errno == ECHILD)
        got = read_when_settled(group->slots[0].descriptor, words, size);
    if (got < 0)
        return error_set(PAPI_ECLOST, "cannot read the kernel's counters: %m");
    if ((size_t)got != size || (is_group && words[WORD_COUNT] != group->count))
        return error_set(
            PAPI_ECLOST,
            "the kernel has withdrawn the counters, or the program closed their descriptor");
    if (!is_group)
        words[WORD_VALUES] = words[WORD_COUNT];
    return PAPI_OK;
}

/* A page that cannot be had, as when the user's locked memory is used up, only slows reads. */
static bool map_pages(struct kernel_group *group)
{
    for (struct slot *slot = group->slots; slot < group->slots + group->count; slot++) {
        if (!slot->reg.page && !(slot->reg.page = perf_syscall_map(slot->descriptor)))
            return false;
        unsigned width = slot->reg.page->pmc_width;
        if (!slot->reg.page->cap_user_rdpmc || width == 0 || width > 64)
            return false;
        slot->reg.unused_bits = 64 - width;
        slot->reg.leader = group->slots[0].reg.page;
        slot->reg.lost_at_start = group->at_start.enabled - group->at_start.running;
    }
    return true;
}

int kernel_group_prepare(struct kernel_group *group, bool wants_pages)
{
    uint64_t words[WORD_VALUES + group->count];
    int result = read_words(group, words);
    if (result != PAPI_OK)
        return result;
    group->at_start = (struct times){words[WORD_ENABLED], words[WORD_RUNNING]};
    for (size_t i = 0; i < group->count; i++) {
        group->slots[i].reg.at_start = words[WORD_VALUES + i];
        group->slots[i].scaling = (struct scaling){0};
    }
    group->uses_registers = wants_pages && !group->is_topdown && map_pages(group);
    return PAPI_OK;
}

int kernel_group_read(const struct kernel_group *group, uint64_t *counts, struct times *times)
{
    uint64_t words[WORD_VALUES + group->count];
    int result = read_words(group, words);
    if (result != PAPI_OK)
        return result;
    if (times)
        *times = (struct times){words[WORD_ENABLED] - group->at_start.enabled,
                                words[WORD_RUNNING] - group->at_start.running};
    for (size_t i = 0; i < group->count; i++)
        counts[i] = words[WORD_VALUES + i] - group->slots[i].reg.at_start;
    return PAPI_OK;
}

bool kernel_group_read_registers(const struct kernel_group *group, uint64_t *counts)
{
    bool is_read = group->uses_registers && pmu_register_is_whole(&group->slots[0].reg);
    for (size_t i = 0; is_read && i < group->count; i++)
        is_read = pmu_register_read(&group->slots[i].reg, &counts[i]);
    return is_read;
}
