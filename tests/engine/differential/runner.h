/* Runs one program in every way, and compares the runs. Each function prints what differs. */
#ifndef DIFFERENTIAL_RUNNER_H
#define DIFFERENTIAL_RUNNER_H

#include "engine/differential/program.h"

/* Natively, stepped, and translated in each mode from each backing. */
bool runner_agrees_with_stepping(const struct program *program, uint64_t seed);

/* For too many rounds to step: natively, and translated with and without a fast timer. */
bool runner_agrees_under_a_timer(const struct program *program, uint64_t seed);

#endif
