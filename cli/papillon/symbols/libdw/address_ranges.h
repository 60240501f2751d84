/* Ranges of addresses, each of some item, sorted for search. libdw's own searches go through every
 * symbol or entry for each address. */
#ifndef LIBDW_ADDRESS_RANGES_H
#define LIBDW_ADDRESS_RANGES_H

#include <stddef.h>
#include <stdint.h>

struct address_range {
    uint64_t start, end;
    size_t item;
    size_t preference; /* of those with the same start, the greatest is found */
};

/* Starts zeroed. The owner frees `all`. */
struct address_ranges {
    struct address_range *all;
    size_t count;
};

void address_ranges_add(struct address_ranges *ranges, struct address_range range);
void address_ranges_sort(struct address_ranges *ranges);

/* NULL if none holds the address. */
const struct address_range *address_ranges_find(const struct address_ranges *ranges,
                                                uint64_t address);

#endif
