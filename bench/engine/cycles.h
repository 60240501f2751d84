/* How far PAPI_TOT_CYC beside other events is from PAPI_TOT_CYC alone. */
#ifndef BENCH_CYCLES_H
#define BENCH_CYCLES_H

#include "modes.h"
#include "workloads/workloads.h"

void cycles_report(const struct plan *plan, const struct workload *const *chosen, int count);

#endif
