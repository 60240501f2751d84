#include "engine/raw_counts.h"

#include <stdatomic.h>
#include <string.h>

#include "util/text.h"

/* Additions to one cell take longer than a short block does, so those have several classes. */
enum { SHORT_BLOCK_WEIGHT = 8, SHORT_BLOCK_STRIPES = 4 };

unsigned weight_classes_end(const struct weight_classes *classes)
{
    uint32_t last = classes->last;
    return last < MAX_CLASSES ? last + 1 : MAX_CLASSES;
}

static unsigned intern(struct weight_classes *classes, const struct weights *weights, uint64_t hash)
{
    for (size_t tries = 0; tries < COUNT_OF(classes->index); tries++) {
        _Atomic uint16_t *place = &classes->index[(hash + tries) % COUNT_OF(classes->index)];
        uint16_t found = *place;
        if (found == NO_CLASS) {
            uint32_t added = classes->last < MAX_CLASSES ? ++classes->last : MAX_CLASSES;
            if (added >= MAX_CLASSES)
                return NO_CLASS;
            classes->of[added] = *weights;
            atomic_compare_exchange_strong(place, &found, (uint16_t)added); /* or it has a twin */
            return added;
        }
        if (found < MAX_CLASSES && memcmp(&classes->of[found], weights, sizeof *weights) == 0)
            return found;
    }
    return NO_CLASS;
}

unsigned weight_classes_find(struct weight_classes *classes, const struct weights *weights,
                             engine_mask counters, uint32_t block)
{
    struct weights wanted = {0};
    unsigned additions = 0;
    uint64_t hash = 0;
    for (engine_mask left = counters; left; left &= left - 1) {
        int counter = __builtin_ctzll(left);
        wanted.of[counter] = weights->of[counter];
        wanted.has_arithmetic |= counter >= ENGINE_FIRST_ARITHMETIC && weights->of[counter];
        additions += weights->of[counter] != 0;
        hash = hash * 131 + (uint16_t)weights->of[counter];
    }
    if (additions <= 1)
        return NO_CLASS;
    if (weights->of[ENGINE_INSTRUCTIONS] < SHORT_BLOCK_WEIGHT)
        wanted.stripe = block % SHORT_BLOCK_STRIPES;
    return intern(classes, &wanted,
                  (hash * SHORT_BLOCK_STRIPES + wanted.stripe) * 0x9e3779b97f4a7c15U >> 32);
}

void raw_counts_add_arrays(const struct raw_counts *counts, const struct weight_classes *classes,
                           engine_mask counters, uint64_t totals[ENGINE_COUNTERS])
{
    for (unsigned i = NO_CLASS + 1, end = weight_classes_end(classes); i < end; i++) {
        uint64_t count = __atomic_load_n(&counts->by_class[i], __ATOMIC_RELAXED);
        if (count)
            weights_add(totals, &classes->of[i], count);
    }
    for (engine_mask left = counters; left; left &= left - 1) {
        int counter = __builtin_ctzll(left);
        uint64_t sum = totals[counter];
#pragma GCC unroll 16
        for (int stripe = 0; stripe < STRIPES; stripe++)
            sum += __atomic_load_n(&counts->running[counter][stripe], __ATOMIC_RELAXED);
        totals[counter] = sum;
    }
}

void raw_counts_read(const struct raw_counts *counts, const struct weight_classes *classes,
                     engine_mask counters, uint64_t totals[ENGINE_COUNTERS])
{
    /* GCC would turn memcpy into a string instruction, which is slow to start. */
    memmove(totals, counts->totals, sizeof counts->totals);
    raw_counts_add_arrays(counts, classes, counters, totals);
    raw_counts_assume_hits(totals);
}
