#include "regions/counters.h"

#include <limits.h>

#include "base/lock.h"
#include "sets/counting.h"
#include "sets/fast_read.h"
#include "sets/handles.h"
#include "util/clock.h"

enum { LONGEST_WAIT_NS = NS_PER_SECOND };

static void close_own_clock(struct counters *counters)
{
    if (counters->own)
        own_clock_close(counters->own, false);
    counters->own = NULL;
}

int counters_start(struct counters *counters)
{
    int handle;
    int result = plan_create_set(counters->plan, &handle);
    if (result != PAPI_OK)
        return result;
    struct eventset *set = handles_find(handle);
    counters->own = set->needs_engine ? own_clock_open(0) : NULL;
    result = counters->plan->count ? counting_start(set) : PAPI_OK;
    if (result != PAPI_OK) {
        close_own_clock(counters);
        handles_destroy(set);
        return result;
    }
    counters->handle = handle;
    counters->engine = thread_if_known()->engine;
    return PAPI_OK;
}

/* A thread may end while another is in PAPI_shutdown, which holds LOCK_LIBRARY. */
void counters_close(struct counters *counters)
{
    lock_take(LOCK_LIBRARY);
    handles_discard(counters->handle);
    lock_release(LOCK_LIBRARY);
    close_own_clock(counters);
    counters->handle = PAPI_NULL;
}

static int read_events(const struct counters *counters, struct eventset **set, long long *values)
{
    if (!(*set = handles_find(counters->handle)))
        return error_set(PAPI_ENOTRUN, "PAPI_shutdown stopped the region's counters");
    return counters->plan->count ? counting_read(*set, values) : PAPI_OK;
}

/* Events that take turns on the PMU have no value until each has had one, and the turns pass only
 * while the thread runs. If they never come, waiting for every region would stall the program. */
static int wait_for_turns(const struct counters *counters, long long *values)
{
    static _Atomic bool has_waited_in_vain;
    struct eventset *set;
    int64_t limit = clock_thread_ns() + LONGEST_WAIT_NS;
    int result = PAPI_ECNFLCT;
    while (result == PAPI_ECNFLCT && !has_waited_in_vain) {
        result = read_events(counters, &set, values);
        if (result == PAPI_ECNFLCT && clock_thread_ns() > limit)
            has_waited_in_vain = true;
    }
    return result;
}

/* One look at the ticks serves both clocks, if the thread's clock is the only event. */
static inline __attribute__((always_inline)) bool read_clocks(struct counters *counters,
                                                              long long *reading)
{
    uint64_t rate = thread_clock.tsc.rate;
    if (!fast_read_has_clock(counters->handle) || rate != counters->elapsed.rate)
        return false;
    uint64_t ticks = tsc_clock_ticks(rate);
    int64_t ns = (int64_t)ticks;
    if ((rate && !tsc_clock_estimate(&counters->elapsed, rate, ticks, &ns)) ||
        !fast_read_clock(counters->handle, ticks, reading + 1))
        return false;
    reading[0] = ns;
    return true;
}

static long long elapsed_ns(struct counters *counters)
{
    int64_t lost_ns = counters->own ? own_clock_lost_ns() : 0, ns;
    if (!tsc_clock_try(&counters->elapsed, &ns))
        ns = tsc_clock_renew_elapsed(&counters->elapsed, 0);
    counters->latest_ns = ns - lost_ns > counters->latest_ns ? ns - lost_ns : counters->latest_ns;
    return counters->latest_ns;
}

/* The clock is read nearest to the region, so that it leaves out the reading of the events. */
int counters_read_start(struct counters *counters, long long *start)
{
    if (read_clocks(counters, start))
        return PAPI_OK;
    struct eventset *set;
    bool has_paused = counters->own && own_clock_pause();
    int result = read_events(counters, &set, start + 1);
    if (result == PAPI_ECNFLCT)
        result = wait_for_turns(counters, start + 1);
    start[0] = elapsed_ns(counters);
    if (has_paused)
        own_clock_resume();
    return result;
}

/* All threads share the flags, so they are written only when they change. */
static void add_flags(_Atomic unsigned *flags, unsigned more)
{
    if (more & ~*flags)
        *flags |= more;
}

int counters_read_end(struct counters *counters, long long *end)
{
    if (read_clocks(counters, end))
        return PAPI_OK;
    struct eventset *set;
    bool has_paused = counters->own && own_clock_pause();
    end[0] = elapsed_ns(counters);
    int64_t began_ns = counters->plan->times_readings ? clock_ns(CLOCK_MONOTONIC) : 0;
    int result = read_events(counters, &set, end + 1);
    if (began_ns) {
        counters->plan->readings_ns += clock_ns(CLOCK_MONOTONIC) - began_ns;
        counters->plan->readings++;
    }
    if (has_paused)
        own_clock_resume();
    for (size_t i = 0; result == PAPI_OK && i < counters->plan->count; i++) {
        struct column *column = &counters->plan->columns[i];
        add_flags(&column->flags, counting_origin(set, i).flags);
        if (column->is_pending && end[1 + i] != NO_VALUE)
            plan_settle(column);
        if (column->is_pending)
            end[1 + i] = NO_VALUE;
    }
    return result;
}

union value {
    long long bits;
    double number;
};

static double as_double(const struct column *column, long long bits)
{
    return column->is_double ? (union value){bits}.number : (double)bits;
}

static long long bits_of(double number)
{
    return (union value){.number = number}.bits;
}

/* `a` plus or minus `b`, as the column's kind of number. */
static long long combine(const struct column *column, long long a, int sign, long long b)
{
    if (a == NO_VALUE || b == NO_VALUE)
        return NO_VALUE;
    if (column->is_double)
        return bits_of(as_double(column, a) + sign * as_double(column, b));
    return (long long)((unsigned long long)a + (unsigned long long)sign * (unsigned long long)b);
}

static long long midpoint(const struct column *column, long long a, long long b)
{
    if (a == NO_VALUE || b == NO_VALUE)
        return NO_VALUE;
    if (column->is_double)
        return bits_of(as_double(column, a) / 2 + as_double(column, b) / 2);
    return (long long)(((__int128_t)a + b) / 2);
}

void counters_subtract(const struct plan *plan, const long long *start, const long long *end,
                       long long *values)
{
    values[0] = end[0] - start[0];
    for (size_t i = 1; i <= plan->count; i++) {
        const struct column *column = &plan->columns[i - 1];
        /* An event that a library registered meanwhile counts from zero. */
        bool is_new = start[i] == NO_VALUE && column->provenance == PAPILLON_REPORTED;
        if (__builtin_expect(column->type == COLUMN_DELTA, true))
            values[i] = combine(column, end[i], -1, is_new ? 0 : start[i]);
        else
            values[i] =
                column->type == COLUMN_INSTANT ? end[i] : midpoint(column, start[i], end[i]);
    }
}

void counters_leave_out(const struct plan *plan, const long long *before, const long long *after,
                        long long *start)
{
    start[0] += after[0] - before[0];
    for (size_t i = 1; i <= plan->count; i++) {
        const struct column *column = &plan->columns[i - 1];
        long long change = combine(column, after[i], -1, before[i]);
        if (column->type == COLUMN_DELTA && change != NO_VALUE)
            start[i] = combine(column, start[i], 1, change);
    }
}

/* The sum of averages is a double, since that of a large level would overflow. */
static inline long long add_to_total(const struct column *column, long long total, long long value,
                                     bool is_total)
{
    if (__builtin_expect(column->type == COLUMN_DELTA, true))
        return combine(column, value, 1, total);
    if (column->type == COLUMN_INSTANT)
        return value;
    if (total == NO_VALUE || value == NO_VALUE)
        return NO_VALUE;
    return bits_of((union value){total}.number +
                   (is_total ? (union value){value}.number : as_double(column, value)));
}

static inline void fold(const struct plan *plan, const long long *values, bool are_totals,
                        long long more, struct path *path)
{
    size_t width = counters_width(plan);
    long long calls = atomic_load_explicit(&path->folded_calls, memory_order_relaxed);
    _Atomic long long *old = path->totals + (size_t)calls % 2 * width;
    _Atomic long long *new = path->totals + (size_t)(calls + more) % 2 * width;
    for (size_t i = 0; i < width; i++) {
        long long total = atomic_load_explicit(&old[i], memory_order_relaxed);
        total = i ? add_to_total(&plan->columns[i - 1], total, values[i], are_totals)
                  : total + values[i];
        atomic_store_explicit(&new[i], total, memory_order_release);
    }
    atomic_store_explicit(&path->folded_calls, calls + more, memory_order_release);
}

void counters_fold(const struct plan *plan, const long long *values, struct path *path)
{
    fold(plan, values, false, 1, path);
}

void counters_fold_totals(const struct plan *plan, const long long *totals, long long calls,
                          struct path *path)
{
    fold(plan, totals, true, calls, path);
}

void counters_finish_totals(const struct plan *plan, long long *totals, long long calls)
{
    for (size_t i = 1; i <= plan->count; i++) {
        const struct column *column = &plan->columns[i - 1];
        if (column->type != COLUMN_AVERAGE || totals[i] == NO_VALUE)
            continue;
        double mean = (union value){totals[i]}.number / (double)calls;
        totals[i] = column->is_double ? bits_of(mean)
                    : mean >= 0x1p63  ? LLONG_MAX
                                      : (long long)mean;
    }
}
