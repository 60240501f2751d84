#include "timing.h"

#include <stdlib.h>
#include <time.h>

/* Long enough that reading the clock, which is a system call, is lost in it. */
static const double shortest_batch_ns = 1e7;

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double timing_thread_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

double timing_wall_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static int ascending(const void *left, const void *right)
{
    double first = *(const double *)left, second = *(const double *)right;
    return (first > second) - (first < second);
}

double timing_median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double batch_ns(void (*repeat)(int set, long steps), int set, long steps)
{
    double start = timing_thread_ns();
    repeat(set, steps);
    return timing_thread_ns() - start;
}

double timing_step_ns(void (*repeat)(int set, long steps), int set, int rounds)
{
    long steps = 16;
    /* What happens only once, such as translation, must not pass for a long enough batch. */
    repeat(set, steps);
    while (batch_ns(repeat, set, steps) < shortest_batch_ns)
        steps *= 2;

    double times[MOST_ROUNDS];
    for (int round = 0; round < rounds; round++)
        times[round] = batch_ns(repeat, set, steps) / (double)steps;
    return timing_median(times, rounds);
}
