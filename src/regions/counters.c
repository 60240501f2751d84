#include "regions/counters.h"

#include "base/lock.h"
#include "sets/counting.h"
#include "sets/fast_read.h"
#include "sets/handles.h"
#include "util/clock.h"

enum { LONGEST_WAIT_NS = NS_PER_SECOND };

int counters_start(struct counters *counters)
{
    int handle;
    int result = plan_create_set(counters->plan, &handle);
    if (result != PAPI_OK)
        return result;
    struct eventset *set = handles_find(handle);
    result = counters->plan->count ? counting_start(set) : PAPI_OK;
    if (result != PAPI_OK) {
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
    int64_t ns;
    return tsc_clock_try(&counters->elapsed, &ns) ? ns
                                                  : tsc_clock_renew_elapsed(&counters->elapsed, 0);
}

/* The clock is read nearest to the region, so that it leaves out the reading of the events. */
int counters_read_start(struct counters *counters, long long *start)
{
    if (read_clocks(counters, start))
        return PAPI_OK;
    struct eventset *set;
    int result = read_events(counters, &set, start + 1);
    if (result == PAPI_ECNFLCT)
        result = wait_for_turns(counters, start + 1);
    start[0] = elapsed_ns(counters);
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
    end[0] = elapsed_ns(counters);
    int result = read_events(counters, &set, end + 1);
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

/* `a` plus or minus `b`, as the column's kind of number. An instant has no sum or difference. */
static long long combine(const struct column *column, long long a, int sign, long long b)
{
    if (column->is_instant)
        return a;
    if (a == NO_VALUE || b == NO_VALUE)
        return NO_VALUE;
    if (!column->is_double)
        return (long long)((unsigned long long)a +
                           (unsigned long long)sign * (unsigned long long)b);
    union {
        long long bits;
        double number;
    } first = {a}, second = {b};
    first.number += sign * second.number;
    return first.bits;
}

void counters_subtract(const struct plan *plan, const long long *start, const long long *end,
                       long long *values)
{
    values[0] = end[0] - start[0];
    /* An event that was registered meanwhile counts from zero. */
    for (size_t i = 1; i <= plan->count; i++)
        values[i] = combine(&plan->columns[i - 1], end[i], -1, start[i] == NO_VALUE ? 0 : start[i]);
}

void counters_fold(const struct plan *plan, const long long *values, struct path *path)
{
    size_t width = counters_width(plan);
    long long calls = atomic_load_explicit(&path->folded_calls, memory_order_relaxed);
    _Atomic long long *old = path->totals + (size_t)calls % 2 * width;
    _Atomic long long *new = path->totals + (size_t)(calls + 1) % 2 * width;
    for (size_t i = 0; i < width; i++) {
        long long total = atomic_load_explicit(&old[i], memory_order_relaxed);
        total = i ? combine(&plan->columns[i - 1], values[i], 1, total) : total + values[i];
        atomic_store_explicit(&new[i], total, memory_order_release);
    }
    atomic_store_explicit(&path->folded_calls, calls + 1, memory_order_release);
}
