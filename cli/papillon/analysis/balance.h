/* How evenly a value is spread over threads or ranks. */
#ifndef ANALYSIS_BALANCE_H
#define ANALYSIS_BALANCE_H

#include <stdint.h>

#include "papillon/results/measurement.h"

/* Starts zeroed. Packed, since a report may have millions. */
struct __attribute__((packed, aligned(4))) statistics {
    long double sum, min, max;
    uint32_t count;
};

void balance_add_sample(struct statistics *statistics, long double value);
struct balance balance_of(const struct statistics *statistics);

#endif
