/* What it costs to start and stop a set. */
#ifndef BENCH_STARTS_H
#define BENCH_STARTS_H

#include "modes.h"

void starts_report(const struct plan *plan);

/* Starts and stops the set, with nothing between. */
void starts_repeat_regions(int set, long steps);

/* The child's side: answers with the time of this process's first start. */
void starts_answer_first(enum mode mode);

#endif
