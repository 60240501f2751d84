#include "runtime/ranges.h"

#include <string.h>

#include "engine/system.h"

static size_t position_of(const struct ranges *ranges, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges->all[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range *ranges_from(const struct ranges *ranges, uintptr_t address)
{
    size_t position = position_of(ranges, address);
    return position < ranges->count ? &ranges->all[position] : NULL;
}

static bool make_room(struct ranges *ranges)
{
    if (!ranges->all) {
        ranges->all = ranges->first;
        ranges->room = FIRST_RANGES;
    }
    if (ranges->count < ranges->room)
        return true;
    size_t size = ranges->room * sizeof *ranges->all;
    struct range *larger = system_map(0, 4 * size, PROT_READ | PROT_WRITE);
    if (!larger)
        return false;
    memcpy(larger, ranges->all, size);
    if (ranges->all != ranges->first)
        system_unmap(ranges->all, size);
    ranges->all = larger;
    ranges->room *= 4;
    return true;
}

static void insert(struct ranges *ranges, size_t position, struct range range)
{
    if (!make_room(ranges))
        return;
    struct range *place = ranges->all + position;
    memmove(place + 1, place, (ranges->count++ - position) * sizeof *place);
    *place = range;
}

static void erase(struct ranges *ranges, size_t first, size_t past)
{
    memmove(ranges->all + first, ranges->all + past, (ranges->count - past) * sizeof *ranges->all);
    ranges->count -= past - first;
}

bool ranges_remove(struct ranges *ranges, uintptr_t start, uintptr_t end)
{
    size_t first = position_of(ranges, start), past = first;
    while (past < ranges->count && ranges->all[past].start < end)
        past++;
    if (past == first || start >= end)
        return false;
    struct range before = ranges->all[first], after = ranges->all[past - 1];
    erase(ranges, first, past);
    if (after.end > end)
        insert(ranges, first, (struct range){end, after.end, after.kind});
    if (before.start < start)
        insert(ranges, first, (struct range){before.start, start, before.kind});
    return true;
}

void ranges_add(struct ranges *ranges, struct range range)
{
    size_t first = position_of(ranges, range.start), past = first;
    if (past < ranges->count && ranges->all[past].start == range.end &&
        ranges->all[past].kind == range.kind)
        range.end = ranges->all[past++].end;
    if (first > 0 && ranges->all[first - 1].end == range.start &&
        ranges->all[first - 1].kind == range.kind)
        range.start = ranges->all[--first].start;
    if (past > first)
        erase(ranges, first, past);
    insert(ranges, first, range);
}

void ranges_clear(struct ranges *ranges)
{
    if (ranges->all && ranges->all != ranges->first)
        system_unmap(ranges->all, ranges->room * sizeof *ranges->all);
    ranges->all = NULL;
    ranges->count = ranges->room = 0;
}
