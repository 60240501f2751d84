/* Tells the threads of a command that work from those that only start, sleep and end, such as the
 * helpers of an MPI library. A thread is judged as a whole, so that a worker which was given none
 * of one event's work still shows in that event's imbalance. */
#ifndef ANALYSIS_IDLE_THREADS_H
#define ANALYSIS_IDLE_THREADS_H

#include "papillon/results/stat_result.h"

/* Sets each thread's `is_idle`. The busiest is never idle. */
void idle_threads_mark(struct stat_breakdown *breakdown);

#endif
