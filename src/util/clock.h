/* Clocks in nanoseconds. Usable in a signal handler. */
#ifndef UTIL_CLOCK_H
#define UTIL_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum { NS_PER_SECOND = 1000000000, NS_PER_MS = 1000000 };

/* -1 if the clock cannot be read, as when its thread has ended. */
static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return -1;
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline bool clock_is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* The calling thread's processor time, user and system. */
static inline int64_t clock_thread_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline int64_t clock_ns_to_cycles(int64_t ns, int64_t khz)
{
    int64_t product;
    if (__builtin_expect(!__builtin_mul_overflow(ns, khz, &product) && product >= 0, 1))
        return (int64_t)((uint64_t)product / 1000000);
    return ns / 1000000 * khz + ns % 1000000 * khz / 1000000;
}

/* Fractions for a clock, which must neither count as flops nor raise a floating-point exception. */
enum { WHOLE_SHARE = 1 << 20 };

/* `part` is at most `whole`, which is positive. */
static inline int64_t clock_share(int64_t part, int64_t whole)
{
    return whole > INT64_MAX / WHOLE_SHARE ? part / (whole / WHOLE_SHARE + 1)
                                           : part * WHOLE_SHARE / whole;
}

static inline int64_t clock_part(int64_t amount, int64_t share)
{
    return amount / WHOLE_SHARE * share + amount % WHOLE_SHARE * share / WHOLE_SHARE;
}

#endif
