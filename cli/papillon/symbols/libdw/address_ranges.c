#include "papillon/symbols/libdw/address_ranges.h"

#include "papillon/support/containers.h"

/* Linkers leave the ranges of discarded code at 0. */
void spans_add(struct spans *spans, struct span span)
{
    if (span.start && span.start < span.end)
        *ARRAY_ADD(spans->all, spans->count) = span;
}

static int compare(const void *first, const void *second)
{
    const struct span *a = first, *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->merit != b->merit)
        return a->merit < b->merit ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

void spans_sort(struct spans *spans)
{
    if (spans->count)
        qsort(spans->all, spans->count, sizeof *spans->all, compare);
}

const struct span *spans_find(const struct spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans->all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->all[low - 1].end ? &spans->all[low - 1] : NULL;
}
