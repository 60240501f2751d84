/* Numbers pairs of words from 0, in the order of their first appearance. */
#ifndef SUPPORT_PAIRS_H
#define SUPPORT_PAIRS_H

#include <stddef.h>
#include <stdint.h>

struct pair {
    uint64_t first, second;
};

/* Starts zeroed. */
struct pairs {
    struct pair *all;
    size_t count;
    size_t *places, place_count; /* a hash table of numbers plus one */
};

/* Adds the pair if it is new, and its number is then the count before. */
size_t pairs_find(struct pairs *pairs, uint64_t first, uint64_t second);

/* Leaves them zeroed. */
void pairs_free(struct pairs *pairs);

#endif
