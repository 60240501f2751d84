/* Whether threads that are counted get in each other's way. */
#ifndef BENCH_SCALING_H
#define BENCH_SCALING_H

#include "modes.h"

void scaling_report(const struct plan *plan);

#endif
