/* Makes a random sequence of forms that is sure to end, and to stay in its sandbox. */
#ifndef DIFFERENTIAL_GENERATOR_H
#define DIFFERENTIAL_GENERATOR_H

#include <stdint.h>
#include <stdio.h>

void generator_write(FILE *listing, uint64_t seed, unsigned features);

#endif
