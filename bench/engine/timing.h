/* Clocks that do not depend on the library under test, and the median of what they measure. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

enum { MOST_ROUNDS = 99 };

double timing_thread_ns(void);
double timing_wall_ns(void);

/* Sorts the values. */
double timing_median(double *values, int count);

/* Thread time for one of the steps that `repeat` takes, as a median over batches. */
double timing_step_ns(void (*repeat)(int set, long steps), int set, int rounds);

#endif
