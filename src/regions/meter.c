#include "regions/meter.h"

#include "base/lock.h"
#include "engine/engine.h"
#include "sets/clock_read.h"
#include "sets/counting.h"
#include "sets/handles.h"
#include "util/clock.h"

enum { LONGEST_WAIT_NS = NS_PER_SECOND };

int meter_start(struct meter *meter)
{
    int handle;
    int result = plan_create_set(meter->plan, &handle);
    if (result != PAPI_OK)
        return result;
    struct eventset *set = handles_find(handle);
    result = meter->plan->count ? counting_start(set) : PAPI_OK;
    if (result != PAPI_OK) {
        handles_destroy(set);
        return result;
    }
    meter->handle = handle;
    return PAPI_OK;
}

/* A thread may end while another is in PAPI_shutdown, which holds LOCK_LIBRARY. */
void meter_close(struct meter *meter)
{
    lock_take(LOCK_LIBRARY);
    handles_discard(meter->handle);
    lock_release(LOCK_LIBRARY);
    meter->handle = PAPI_NULL;
}

static int read_events(const struct meter *meter, struct eventset **set, long long *values)
{
    if (!(*set = handles_find(meter->handle)))
        return error_set(PAPI_ENOTRUN, "PAPI_shutdown stopped the region's counters");
    return meter->plan->count ? counting_read(*set, values) : PAPI_OK;
}

/* Events that take turns on the PMU have no value until each has had one, and the turns pass only
 * while the thread runs. If they never come, waiting for every region would stall the program. */
static int wait_for_turns(const struct meter *meter, long long *values)
{
    static _Atomic bool has_waited_in_vain;
    struct eventset *set;
    int64_t limit = clock_thread_ns() + LONGEST_WAIT_NS;
    int result = PAPI_ECNFLCT;
    while (result == PAPI_ECNFLCT && !has_waited_in_vain) {
        result = read_events(meter, &set, values);
        if (result == PAPI_ECNFLCT && clock_thread_ns() > limit)
            has_waited_in_vain = true;
    }
    return result;
}

/* One look at the ticks serves both clocks, if the thread's clock is the only event. */
static inline __attribute__((always_inline)) bool read_clocks(struct meter *meter,
                                                              long long *reading)
{
    uint64_t rate = thread_clock.tsc.rate;
    if (!clock_read_is_at_hand(meter->handle) || rate != meter->elapsed.rate)
        return false;
    uint64_t ticks = tsc_clock_ticks(rate);
    int64_t ns = (int64_t)ticks;
    if ((rate && !tsc_clock_estimate(&meter->elapsed, rate, ticks, &ns)) ||
        !clock_read_set(meter->handle, ticks, reading + 1))
        return false;
    reading[0] = ns;
    return true;
}

static long long elapsed_ns(struct meter *meter)
{
    int64_t ns;
    return tsc_clock_try(&meter->elapsed, &ns) ? ns : tsc_clock_renew_elapsed(&meter->elapsed, 0);
}

/* The clock is read nearest to the region, so that it leaves out the reading of the events. */
int meter_read_start(struct meter *meter, long long *start)
{
    if (read_clocks(meter, start))
        return PAPI_OK;
    struct eventset *set;
    int result = read_events(meter, &set, start + 1);
    if (result == PAPI_ECNFLCT)
        result = wait_for_turns(meter, start + 1);
    start[0] = elapsed_ns(meter);
    return result;
}

/* All threads share the flags, so they are written only when they change. */
static void add_flags(_Atomic unsigned *flags, unsigned more)
{
    if (more & ~*flags)
        *flags |= more;
}

int meter_read_end(struct meter *meter, long long *end)
{
    if (read_clocks(meter, end))
        return PAPI_OK;
    struct eventset *set;
    end[0] = elapsed_ns(meter);
    int result = read_events(meter, &set, end + 1);
    for (size_t i = 0; result == PAPI_OK && i < meter->plan->count; i++) {
        struct column *column = &meter->plan->columns[i];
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

void meter_subtract(const struct plan *plan, const long long *start, const long long *end,
                    long long *values)
{
    values[0] = end[0] - start[0];
    /* An event that was registered meanwhile counts from zero. */
    for (size_t i = 1; i <= plan->count; i++)
        values[i] = combine(&plan->columns[i - 1], end[i], -1, start[i] == NO_VALUE ? 0 : start[i]);
}

void meter_fold(const struct plan *plan, const long long *values, struct path *path)
{
    size_t width = meter_width(plan);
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
