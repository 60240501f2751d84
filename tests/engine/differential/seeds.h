/* Builds the program of each seed, near to and far from its data, and has it compared.
 *
 * DIFFERENTIAL_SEEDS=1-5000 chooses the seeds, and DIFFERENTIAL_SEEDS=17 one. */
#ifndef DIFFERENTIAL_SEEDS_H
#define DIFFERENTIAL_SEEDS_H

#include "engine/differential/program.h"

typedef bool comparison(const struct program *program, uint64_t seed);

/* Takes seeds 1 to `last`, and leaves out the features that the processor lacks. A failure prints
 * the program and its seed. Works in the current directory. */
void seeds_compare(comparison *agrees, unsigned features, uint64_t last);

#endif
