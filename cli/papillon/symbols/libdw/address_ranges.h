/* Ranges of addresses, each of some item, sorted for search. libdw's own searches go through every
 * symbol or entry for each address. */
#ifndef LIBDW_ADDRESS_RANGES_H
#define LIBDW_ADDRESS_RANGES_H

#include <stddef.h>
#include <stdint.h>

struct span {
    uint64_t start, end;
    size_t item;
    size_t merit; /* of those with the same start, the greatest is found */
};

/* Starts zeroed. The owner frees `all`. */
struct spans {
    struct span *all;
    size_t count;
};

void spans_add(struct spans *spans, struct span span);
void spans_sort(struct spans *spans);

/* NULL if none holds the address. */
const struct span *spans_find(const struct spans *spans, uint64_t address);

#endif
