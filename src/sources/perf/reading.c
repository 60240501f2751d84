#include "sources/perf/reading.h"

#include "base/error.h"
#include "util/clock.h"

static long long never_falling(struct member *member, long long total)
{
    long long highest = member->highest;
    while (total > highest && !atomic_compare_exchange_weak(&member->highest, &highest, total))
        continue;
    return total > highest ? total : highest;
}

static void add_up(struct layout *layout, const uint64_t *counts, long long *totals)
{
    for (size_t i = 0; i < layout->member_count; i++) {
        struct member *member = &layout->members[i];
        const struct portion *portion = &layout->portions[member->first_portion];
        uint64_t sum = 0;
        for (size_t left = member->portion_count; left--; portion++) {
            uint64_t count = counts[layout->groups[portion->group].first_slot + portion->slot];
            if (portion->scale > 0)
                count = (uint64_t)((long double)count * portion->scale);
            sum += (uint64_t)portion->weight * count;
        }
        totals[i] = member->khz        ? clock_ns_to_cycles((int64_t)sum, member->khz)
                    : member->may_fall ? never_falling(member, (long long)sum)
                                       : (long long)sum;
    }
}

bool reading_take_registers(struct layout *layout, long long *totals)
{
    uint64_t counts[layout->slot_count];
    for (size_t i = 0; i < layout->group_count; i++)
        if (!kernel_group_read_registers(&layout->groups[i], counts + layout->groups[i].first_slot))
            return false;
    add_up(layout, counts, totals);
    return true;
}

/* The first timekeeper is enabled last and read first, so its time lies within every other kernel
 * group's: if no time is lost, the timekeepers' running times add up to no less. */
static uint64_t time_on_kind(const struct layout *layout, const struct times *times,
                             const struct device *kind)
{
    uint64_t here = 0, anywhere = 0;
    for (size_t i = 0; i < layout->timekeeper_count; i++) {
        anywhere += times[i].running;
        here += layout->groups[i].device == kind ? times[i].running : 0;
    }
    if (anywhere >= times->enabled)
        return here;
    return anywhere ? (uint64_t)((__uint128_t)here * times->enabled / anywhere) : times->enabled;
}

/* How long the kernel group should have been on its PMU, and was not. */
static uint64_t time_lost(const struct layout *layout, const struct times *times, size_t index)
{
    const struct device *device = layout->groups[index].device;
    if (!device || device->scope == DEVICE_OTHER)
        return 0;
    uint64_t due =
        layout->timekeeper_count ? time_on_kind(layout, times, device) : times[index].enabled;
    return due > times[index].running ? due - times[index].running : 0;
}

/* How long the kernel group has waited for its first turn. */
static uint64_t time_waited(const struct layout *layout, const struct times *times, size_t index)
{
    const struct scaling *scaling = &layout->groups[index].slots->scaling;
    uint64_t lost = time_lost(layout, times, index);
    return lost > scaling->settled_ns && !scaling_has_basis(scaling, times[index].running, lost)
               ? lost - scaling->settled_ns
               : 0;
}

/* A visit to a kind of core may be too short for every event to have a turn there. It is then taken
 * to be like the longer time on the other kinds. */
static int cover_visits(struct layout *layout, struct member *member, const struct times *times,
                        long long *total)
{
    uint64_t waited[MOST_CORE_KINDS] = {0}, due[MOST_CORE_KINDS] = {0}, all_waited = 0, seen = 0;
    for (size_t i = 0; i < member->portion_count; i++) {
        size_t index = layout->portions[member->first_portion + i].group, kind = 0;
        const struct device *device = layout->groups[index].device;
        while (kind < layout->timekeeper_count && layout->groups[kind].device != device)
            kind++;
        uint64_t wait = time_waited(layout, times, index);
        waited[kind] = wait > waited[kind] ? wait : waited[kind];
        due[kind] = time_on_kind(layout, times, device);
    }
    for (size_t kind = 0; kind < MOST_CORE_KINDS; kind++) {
        all_waited += waited[kind];
        seen += waited[kind] ? 0 : due[kind];
    }
    if (all_waited > seen)
        return error_set(PAPI_ECNFLCT, "%s has not had a turn on the PMU yet", member->name);
    if (all_waited)
        *total += (long long)((__int128_t)*total * all_waited / seen);
    if (layout->timekeeper_count)
        *total = never_falling(member, *total);
    return PAPI_OK;
}

static void scale(struct layout *layout, enum reading_way way, const struct times *times,
                  uint64_t *counts)
{
    for (size_t i = 0; i < layout->group_count; i++) {
        struct kernel_group *group = &layout->groups[i];
        uint64_t lost = time_lost(layout, times, i);
        for (struct slot *slot = group->slots; slot < group->slots + group->count;
             slot++, counts++) {
            *counts = scaling_estimate(&slot->scaling,
                                       (struct timed_count){*counts, times[i].running}, lost);
            if (way == READ_BASELINE)
                scaling_reset(&slot->scaling, lost);
        }
    }
}

static int check_cores(const struct layout *layout, const struct times *times)
{
    for (size_t kind = 0; kind < layout->timekeeper_count; kind++) {
        const struct device *device = layout->groups[kind].device;
        for (size_t i = 0; times[kind].running && i < layout->member_count; i++)
            if (layout->members[i].partial && !sum_covers(layout->members[i].partial, device))
                return error_set(PAPI_ECLOST, "the thread has run on %s, which cannot count %s",
                                 device->name, layout->members[i].name);
    }
    return PAPI_OK;
}

int reading_take(struct layout *layout, enum reading_way way, long long *totals)
{
    uint64_t counts[layout->slot_count];
    struct times times[layout->group_count];
    int result = PAPI_OK;
    for (size_t i = 0; result == PAPI_OK && i < layout->group_count; i++)
        result =
            kernel_group_read(&layout->groups[i], counts + layout->groups[i].first_slot, &times[i]);
    if (result == PAPI_OK)
        result = check_cores(layout, times);
    for (size_t i = 0; result == PAPI_OK && way == READ_EXACT && i < layout->group_count; i++)
        if (time_lost(layout, times, i))
            return READING_NEEDS_SCALING;
    if (result != PAPI_OK)
        return result;
    if (way != READ_EXACT)
        scale(layout, way, times, counts);
    add_up(layout, counts, totals);
    for (size_t i = 0; result == PAPI_OK && way != READ_EXACT && i < layout->member_count; i++)
        result = cover_visits(layout, &layout->members[i], times, &totals[i]);
    return result;
}
