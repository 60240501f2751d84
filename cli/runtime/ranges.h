/* A sorted table of address ranges that do not overlap. It starts as all zeros, and its user holds
 * the lock. */
#ifndef RUNTIME_RANGES_H
#define RUNTIME_RANGES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    uintptr_t start, end;
    int kind;
};

enum { FIRST_RANGES = 48 };

struct ranges {
    atomic_flag lock;
    size_t count, room;
    struct range *all; /* `first`, until that is full */
    struct range first[FIRST_RANGES];
};

/* The first range that ends after `address`, or NULL. */
const struct range *ranges_from(const struct ranges *ranges, uintptr_t address);

/* True if any range was there. Without memory it removes more than is asked. */
bool ranges_remove(struct ranges *ranges, uintptr_t start, uintptr_t end);

/* Where there is none. It joins neighbours of its kind, and does nothing without memory. */
void ranges_add(struct ranges *ranges, struct range range);

/* Frees the table, and leaves it empty. */
void ranges_clear(struct ranges *ranges);

#endif
