#include "sources/perf/layout.h"

#include <sched.h>

#include "base/error.h"
#include "sources/perf/capacity.h"
#include "util/array.h"

/* A reading holds a word for each on the stack. */
enum { MOST_SLOTS = 2048 };

/* One counter on its way in. */
struct request {
    struct layout *layout;
    const char *name;
    int domain;
    int64_t threshold;
    bool may_disturb;
};

/* Those of its parts that are for one device, on one processor or on the task. */
struct run {
    const struct part *parts;
    size_t count;
    int cpu;
};

bool layout_may_use_registers(const struct layout *layout)
{
    return layout->cores && !layout->cores->is_hybrid && target_is_own_thread(&layout->target);
}

static struct slot slot_for(const struct request *request, const struct part *part)
{
    struct slot slot = kernel_group_slot_for(part, request->domain, &request->layout->target);
    slot.name = request->name;
    slot.attributes.sample_period = (uint64_t)request->threshold;
    /* Older Arm cores make a "long" counter of two, which cannot be read from user space. */
    if (part->device && layout_may_use_registers(request->layout) && !(part->config[1] & 1))
        slot.attributes.config1 |= part->device->user_read_bit;
    return slot;
}

static struct kernel_group *new_group(struct layout *layout, const struct run *run)
{
    struct kernel_group *groups = array_grow(layout->groups, layout->group_count, sizeof *groups);
    if (!groups) {
        error_out_of_memory();
        return NULL;
    }
    layout->groups = groups;
    struct kernel_group *group = &groups[layout->group_count++];
    const struct device *device = run->parts->device;
    *group = (struct kernel_group){
        .device = device,
        .target = device && device->scope == DEVICE_UNCORE ? OWN_THREAD : layout->target,
        .is_topdown = run->parts->is_topdown};
    group->target.cpu = run->cpu;
    return group;
}

static void truncate_group(struct layout *layout, struct kernel_group *group, size_t count)
{
    kernel_group_close(group, count);
    layout->slot_count -= group->count - count;
    group->count = count;
}

static int add_slot(const struct request *request, struct kernel_group *group, struct slot slot)
{
    struct layout *layout = request->layout;
    if (layout->slot_count == MOST_SLOTS)
        return error_set(PAPI_ECOUNT, "a set may rest on at most %d of the kernel's events",
                         MOST_SLOTS);
    slot.attributes.inherit = group->target.inherits;
    int result = kernel_group_append(group, &slot);
    if (result != PAPI_OK)
        return result;
    layout->slot_count++;
    result = kernel_group_open(group);
    if (result == PAPI_OK && layout->cores)
        result = capacity_check(layout->cores, group, request->may_disturb);
    if (result != PAPI_OK)
        truncate_group(layout, group, group->count - 1);
    return result;
}

static int add_portion(const struct request *request, struct kernel_group *group,
                       const struct part *part)
{
    struct layout *layout = request->layout;
    struct portion *portions =
        array_grow(layout->portions, layout->portion_count, sizeof *portions);
    if (!portions)
        return error_out_of_memory();
    layout->portions = portions;
    struct slot slot = slot_for(request, part);
    size_t position = kernel_group_find(group, &slot);
    int result = position < group->count ? PAPI_OK : add_slot(request, group, slot);
    if (result == PAPI_OK && part->weight)
        portions[layout->portion_count++] =
            (struct portion){(size_t)(group - layout->groups), position, part->weight, part->scale};
    return result;
}

static bool takes_turns(const struct layout *layout, const struct part *part)
{
    return layout->target.is_multiplexed && part->device && part->device->scope != DEVICE_OTHER &&
           !part->is_topdown;
}

static bool suits(const struct request *request, const struct kernel_group *group,
                  const struct run *run)
{
    const struct part *first = run->parts;
    if (group->device != first->device || group->target.cpu != run->cpu ||
        group->is_topdown != first->is_topdown ||
        (!first->device && group->slots[0].attributes.type != first->type))
        return false;
    for (size_t i = 0; takes_turns(request->layout, first) && i < run->count; i++) {
        struct slot slot = slot_for(request, &first[i]);
        if (kernel_group_find(group, &slot) == group->count)
            return false;
    }
    return true;
}

static int place_run(const struct request *request, const struct run *run)
{
    struct layout *layout = request->layout;
    size_t index = 0;
    while (index < layout->group_count && !suits(request, &layout->groups[index], run))
        index++;
    struct kernel_group *group =
        index < layout->group_count ? &layout->groups[index] : new_group(layout, run);
    int result = group ? PAPI_OK : error_code();
    for (size_t i = 0; result == PAPI_OK && i < run->count; i++) {
        if (run->parts[i].is_absent)
            return error_set(PAPI_ENOEVNT, "the PMU %s does not implement %s",
                             run->parts[i].device->name, request->name);
        result = add_portion(request, group, &run->parts[i]);
        /* A sum may have more parts than the PMU has counters. */
        if (result == PAPI_ECNFLCT && group && group->count && takes_turns(layout, run->parts)) {
            group = new_group(layout, run);
            result = group ? add_portion(request, group, &run->parts[i]) : error_code();
        }
    }
    return result;
}

static int place_on_sockets(const struct request *request, struct run run)
{
    const char *cpus = run.parts->device->cpus;
    int result = PAPI_OK;
    for (int first, last; result == PAPI_OK && text_next_range(&cpus, &first, &last);)
        for (run.cpu = first; result == PAPI_OK && run.cpu <= last; run.cpu++)
            result = place_run(request, &run);
    return result;
}

static int place_on_device(const struct request *request, const struct run *run)
{
    const struct device *device = run->parts->device;
    const struct cores *cores = request->layout->cores;
    if (device && device->scope == DEVICE_UNCORE && run->cpu < 0)
        return place_on_sockets(request, *run);
    if (device && device->scope == DEVICE_UNCORE && !device_serves(device, run->cpu))
        return PAPI_OK;
    if (device && cores && cores->is_hybrid && run->cpu >= 0 &&
        !text_ranges_hold(device->cpus, run->cpu))
        return PAPI_OK;
    return place_run(request, run);
}

static int place_sum(const struct request *request, const struct sum *sum)
{
    const struct part *end = sum->parts + sum->count;
    struct run run = {sum->parts, 0, sum->cpu >= 0 ? sum->cpu : request->layout->target.cpu};
    int result = PAPI_OK;
    for (; result == PAPI_OK && run.parts < end; run.parts += run.count) {
        for (run.count = 1; run.parts + run.count < end; run.count++)
            if (run.parts[run.count].device != run.parts->device)
                break;
        result = place_on_device(request, &run);
    }
    return result;
}

/* Each is an event with a counter of its own, and is pinned if the others will take turns. */
static int add_timekeepers(struct request request)
{
    struct layout *layout = request.layout;
    const struct cores *cores = layout->cores;
    request.threshold = 0;
    int result = PAPI_OK;
    for (size_t kind = 0; result == PAPI_OK && kind < cores->count; kind++) {
        struct part part = sum_core_part(cores, cores->kinds[kind], PERF_TYPE_HARDWARE,
                                         cores->kinds[kind]->is_arm ? PERF_COUNT_HW_CPU_CYCLES
                                                                    : PERF_COUNT_HW_INSTRUCTIONS);
        struct slot slot = slot_for(&request, &part);
        slot.attributes.pinned = layout->target.is_multiplexed;
        struct kernel_group *group = new_group(layout, &(struct run){&part, 1, -1});
        result = group ? add_slot(&request, group, slot) : error_code();
    }
    layout->timekeeper_count = cores->count;
    return result;
}

static int check_affinity(const struct layout *layout, const struct sum *sum)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    if (layout->target.cpu >= 0)
        CPU_SET(layout->target.cpu, &allowed);
    else if (sched_getaffinity(layout->target.task, sizeof allowed, &allowed) != 0)
        return error_from_errno("cannot tell where the thread may run");
    const struct device *able = sum->parts->device;
    for (size_t i = 0; i < layout->cores->count; i++) {
        const struct device *kind = layout->cores->kinds[i];
        for (int cpu = 0; !sum_covers(sum, kind) && cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed) && text_ranges_hold(kind->cpus, cpu))
                return error_set(PAPI_ENOEVNT,
                                 "%s; %s can count it if the thread is bound to processors %s",
                                 sum->lack, able->name, able->cpus);
    }
    return PAPI_OK;
}

static int place(const struct request *request, const struct counter *counter)
{
    struct layout *layout = request->layout;
    if (counter->source == SOURCE_PMU && !(layout->cores = devices_cores()))
        return error_code();
    if (layout->cores && layout->target.task && layout->target.cpu >= 0)
        return error_set(PAPI_ECOMBO, "the PMU can count a task or a processor, but not both");
    int result = layout->cores && counter->sum && counter->sum->lack
                     ? check_affinity(layout, counter->sum)
                     : PAPI_OK;
    if (result == PAPI_OK && layout->cores && layout->cores->is_hybrid && layout->target.cpu < 0 &&
        !layout->group_count)
        result = add_timekeepers(*request);
    struct part own = {.type = counter->type,
                       .config = {counter->config, counter->config1, counter->config2},
                       .weight = 1};
    size_t earlier = layout->portion_count;
    if (result == PAPI_OK)
        result =
            place_sum(request, counter->sum ? counter->sum
                                            : &(struct sum){.cpu = -1, .count = 1, .parts = &own});
    if (result == PAPI_OK && layout->portion_count == earlier)
        return error_set(PAPI_EINVAL,
                         "the chosen processor is offline, or of a kind or a socket that lacks %s",
                         counter->name);
    return result;
}

static void commit(struct layout *layout, struct member *member)
{
    member->portion_count = layout->portion_count - member->first_portion;
    for (size_t i = member->first_portion; i < layout->portion_count; i++)
        member->may_fall |= layout->portions[i].weight < 0;
    layout->member_count++;
    for (size_t i = 0, first = 0; i < layout->group_count; first += layout->groups[i++].count) {
        layout->groups[i].committed = layout->groups[i].count;
        layout->groups[i].first_slot = first;
    }
}

static void roll_back(struct layout *layout, const struct member *member)
{
    layout->portion_count = member->first_portion;
    for (size_t i = 0; i < layout->group_count; i++)
        truncate_group(layout, &layout->groups[i], layout->groups[i].committed);
    while (layout->group_count && layout->groups[layout->group_count - 1].count == 0)
        free(layout->groups[--layout->group_count].slots);
    if (layout->group_count == 0)
        layout->timekeeper_count = 0;
}

int layout_add(struct layout *layout, const struct counter *counter, int64_t threshold,
               bool may_disturb)
{
    struct member *members = array_grow(layout->members, layout->member_count, sizeof *members);
    if (!members)
        return error_out_of_memory();
    layout->members = members;
    struct member *member = &members[layout->member_count];
    *member = (struct member){
        .name = counter->name,
        .partial = counter->sum && counter->sum->lack ? counter->sum : NULL,
        .first_portion = layout->portion_count,
        .khz = counter->provenance == PAPILLON_ESTIMATED ? counter->per_millisecond : 0};
    int domain = counter->domain ? counter->domain : layout->target.domain;
    int result =
        place(&(struct request){layout, counter->name, domain, threshold, may_disturb}, counter);
    if (result == PAPI_OK)
        commit(layout, member);
    else
        roll_back(layout, member);
    return result;
}

void layout_free(struct layout *layout)
{
    for (size_t i = 0; i < layout->group_count; i++) {
        kernel_group_close(&layout->groups[i], 0);
        free(layout->groups[i].slots);
    }
    free(layout->groups);
    free(layout->portions);
    free(layout->members);
}
