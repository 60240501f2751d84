/* What PAPI_read costs once a large program has been translated. */
#ifndef BENCH_READS_H
#define BENCH_READS_H

#include "modes.h"

void reads_report(const struct plan *plan);

#endif
