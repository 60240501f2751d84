#include "papillon/symbols/libdw/address_ranges.h"

#include "papillon/support/containers.h"

/* Linkers leave the ranges of discarded code at 0. */
void address_ranges_add(struct address_ranges *ranges, struct address_range range)
{
    if (range.start && range.start < range.end)
        *ARRAY_ADD(ranges->all, ranges->count) = range;
}

static int compare(const void *first, const void *second)
{
    const struct address_range *a = first, *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->preference != b->preference)
        return a->preference < b->preference ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

void address_ranges_sort(struct address_ranges *ranges)
{
    if (ranges->count)
        qsort(ranges->all, ranges->count, sizeof *ranges->all, compare);
}

const struct address_range *address_ranges_find(const struct address_ranges *ranges,
                                                uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < ranges->all[low - 1].end ? &ranges->all[low - 1] : NULL;
}
