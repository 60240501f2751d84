/* The main table: each workload's time in each mode, against its native time. */
#ifndef BENCH_RATIOS_H
#define BENCH_RATIOS_H

#include "modes.h"
#include "workloads/workloads.h"

void ratios_report(const struct plan *plan, const struct workload *const *chosen, int count);

#endif
