#include "engine/translate/code_map.h"

#include <string.h>

#include "engine/system.h"

const char code_map_not_code[] = "the program jumped to memory that is not code";

/* The first range that ends after `address`. */
static size_t position_of(const struct code_map *map, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = map->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (map->ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *code_map_find(struct code_map *map, uintptr_t pc, struct code_range *range)
{
    struct code_range *place = map->ranges + position_of(map, pc), *past = map->ranges + map->count;
    if (place < past && place->start <= pc) {
        *range = *place;
        return NULL;
    }
    const char *failure = host_find_code(pc, range);
    if (!failure && !range->end)
        return code_map_not_code;
    if (failure || map->count == CODE_MAP_RANGES)
        return failure;
    /* The kernel may have joined it to its neighbours. */
    if (place > map->ranges && place[-1].end > range->start)
        range->start = place[-1].end;
    if (place < past && place->start < range->end)
        range->end = place->start;
    memmove(place + 1, place, (size_t)(past - place) * sizeof *place);
    map->count++;
    *place = *range;
    return NULL;
}

bool code_map_overlaps(const struct code_map *map, uintptr_t start, uintptr_t end)
{
    size_t position = position_of(map, start);
    return position < map->count && map->ranges[position].start < end;
}

bool code_map_has_fixed(const struct code_map *map, uintptr_t start, uintptr_t end)
{
    for (size_t i = position_of(map, start); i < map->count && map->ranges[i].start < end; i++)
        if (!map->ranges[i].may_change)
            return true;
    return false;
}

bool code_map_has_changing(const struct code_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        if (map->ranges[i].may_change)
            return true;
    return false;
}

bool code_map_forget(struct code_map *map, uintptr_t start, size_t length)
{
    size_t first = position_of(map, start);
    size_t past = first;
    bool held_fixed_code = false;
    for (; past < map->count && map->ranges[past].start < start + length; past++)
        held_fixed_code |= !map->ranges[past].may_change;
    if (first > 0)
        map->ranges[first - 1].limit = map->ranges[first - 1].end;
    if (past > first)
        memmove(&map->ranges[first], &map->ranges[past], (map->count - past) * sizeof *map->ranges);
    map->count -= past - first;
    return held_fixed_code;
}

void code_map_forget_changing(struct code_map *map)
{
    size_t kept = 0;
    for (size_t i = 0; i < map->count; i++) {
        map->ranges[i].limit = map->ranges[i].end;
        if (!map->ranges[i].may_change)
            map->ranges[kept++] = map->ranges[i];
    }
    map->count = kept;
}

/* Unchecked, because anything may be there now. */
__attribute__((no_sanitize("address"))) bool code_map_still_matches(struct fingerprint fingerprint)
{
    return !fingerprint.address ||
           (system_can_read((const void *)(fingerprint.address & -(uintptr_t)SMALLEST_PAGE)) &&
            *(const volatile uint64_t *)fingerprint.address == fingerprint.value);
}
