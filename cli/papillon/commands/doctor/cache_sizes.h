/* How much of each cache this process really gets, by how long a chase of pointers takes. */
#ifndef DOCTOR_CACHE_SIZES_H
#define DOCTOR_CACHE_SIZES_H

#include "sources/software/geometry.h"

/* In bytes, for each level that `expected` has. False if there is no memory for it. */
bool cache_sizes_measure(const struct geometry *expected, size_t sizes[MODEL_CACHE_LEVELS]);

#endif
