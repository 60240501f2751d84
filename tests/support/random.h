/* Seeded random numbers that are the same everywhere: SplitMix64. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

/* Both ends are included. */
static inline int random_between(uint64_t *state, int lowest, int highest)
{
    return lowest + (int)(random_next(state) % (uint64_t)(highest - lowest + 1));
}

#endif
