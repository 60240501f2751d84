/* A number with its name, unit and origin, and the other parts that all results are made of. Every
 * string here is interned. */
#ifndef RESULTS_MEASUREMENT_H
#define RESULTS_MEASUREMENT_H

#include <math.h>

#include "papillon/results/origin.h"
#include "papillon/support/intern.h"

/* What metrics' formulas may use beside events. */
#define MEASUREMENT_ELAPSED_TIME "elapsed time"
#define MEASUREMENT_PEAK_MEMORY  "peak memory"

/* Counts are shown in full, and other numbers are rounded. Zeroed, it is absent. */
struct number {
    long double value; /* which holds every 64-bit count exactly */
    enum { NUMBER_ABSENT, NUMBER_INTEGER, NUMBER_REAL } kind;
};

static inline struct number number_integer(long long value)
{
    return (struct number){value, NUMBER_INTEGER};
}

static inline struct number number_real(double value)
{
    return isfinite(value) ? (struct number){value, NUMBER_REAL} : (struct number){0};
}

/* For what is 0 only where it is unknown. */
static inline struct number number_unless_zero(long long value)
{
    return value ? number_integer(value) : (struct number){0};
}

/* An integer, if it is whole and fits one. */
static inline struct number number_of(long double value)
{
    bool is_whole = fabsl(value) < 0x1p63L && value == (long long)value;
    return is_whole ? number_integer((long long)value) : number_real((double)value);
}

/* Whose work a count is. All threads of a process, or all processes of a node, see the same count
 * of what they share, so it must not be added up over them. */
enum scope { SCOPE_THREAD, SCOPE_PROCESS, SCOPE_NODE };

/* Over several runs of a command. */
struct spread {
    bool is_known;
    struct number min, max, deviation;
};

/* How evenly a value is spread over threads, or over ranks. */
struct balance {
    struct number min, mean, max;
    struct number imbalance; /* max / mean - 1; absent for a lone value, or a negative one */
};

struct measurement {
    const char *name, *unit;
    struct number number;
    papillon_origin_t origin;
    enum scope scope;
    const char *device; /* such as a GPU's UUID; NULL if it is of none */
    long long span_ns;  /* of a node's total, the time between its readings; 0 if it is unknown */
    struct spread spread;
};

/* ORIGIN_COARSE or 0, for one that was taken over this time. A GPU's energy moves on only about
 * ten times a second. An interval of a second may be a little short. */
static inline unsigned measurement_coarseness(const struct measurement *measurement, long double ns)
{
    return measurement->device && measurement->unit == intern("mJ") && ns < 0.95e9L ? ORIGIN_COARSE
                                                                                    : 0;
}

/* What a group's formula has made of measurements. */
struct metric {
    struct measurement measurement;
    const char *formula, *group;
};

/* Lists start zeroed, and the owner frees `items`. */
struct measurements {
    struct measurement *items;
    size_t count;
};

struct metrics {
    struct metric *items;
    size_t count;
};

enum { RUN_UNSTATED = -1 };

/* What was measured, and its place in a parallel job. */
struct run_info {
    struct strings command;   /* empty in a region report */
    const char *id, *host;    /* "" if it is not stated; the ranks of a run have one id */
    long long rank, job_size; /* either may be RUN_UNSTATED */
};

#endif
