/* Repeatable random numbers for the workloads' inputs, and checksums for their results. */
#ifndef BENCH_NUMBERS_H
#define BENCH_NUMBERS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Knuth's linear congruential generator, of whose state only the high half is any good. */
static inline uint32_t random_next(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
    return (uint32_t)((uint64_t)random_next(state) * limit >> 32);
}

/* At least 0, and less than 1. */
static inline double random_fraction(uint64_t *state)
{
    return random_next(state) / 4294967296.0;
}

static inline uint64_t checksum_add(uint64_t checksum, uint64_t value)
{
    return (checksum ^ checksum >> 29) * 1099511628211U + value;
}

static inline uint64_t checksum_doubles(const double *values, size_t count)
{
    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        checksum = checksum_add(checksum, bits);
    }
    return checksum;
}

#endif
