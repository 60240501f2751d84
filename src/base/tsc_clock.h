/* A TSC clock reads a clock of the kernel's without asking for it: the last real reading, plus the
 * time since by the processor's time-stamp counter. An estimate goes at most TSC_CLOCK_REACH_NS
 * past its reading, so that is also the most that it can be wrong by, even if a signal handler
 * renews the reading meanwhile.
 *
 * Each belongs to one thread, and starts as all zeros. Usable in a signal handler. */
#ifndef BASE_TSC_CLOCK_H
#define BASE_TSC_CLOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#include "util/clock.h"

enum { TSC_CLOCK_REACH_NS = 16000 };

struct tsc_clock {
    uint64_t ticks, reach;
    int64_t ns_at_no_ticks;
    /* Nanoseconds in a tick of the time-stamp counter, times 2^64; 0 if the ticks are nanoseconds.
     */
    uint64_t rate;
    _Atomic int64_t latest;
};

/* 0 until the time-stamp counter has been timed, and always if the kernel does not trust it. */
uint64_t tsc_clock_rate(void);

/* Begins that timing. It reads a file, which a clock must not: the program may be in a sandbox by
 * then. */
void tsc_clock_prepare(void);

static inline uint64_t tsc_clock_ticks(uint64_t rate)
{
#ifdef __x86_64__
    if (__builtin_expect(rate != 0, true))
        return __builtin_ia32_rdtsc();
#endif
    (void)rate;
    return (uint64_t)clock_ns(CLOCK_MONOTONIC);
}

static inline int64_t tsc_clock_ticks_to_ns(uint64_t rate, uint64_t ticks)
{
    return (int64_t)(__builtin_expect(rate != 0, true) ? (uint64_t)((__uint128_t)ticks * rate >> 64)
                                                       : ticks);
}

/* `rate` is the clock's. False if the reading is too old, or newer than the ticks. */
static inline bool tsc_clock_estimate(const struct tsc_clock *clock, uint64_t rate, uint64_t ticks,
                                      int64_t *ns)
{
    *ns = clock->ns_at_no_ticks + tsc_clock_ticks_to_ns(rate, ticks);
    atomic_signal_fence(memory_order_seq_cst);
    return __builtin_expect(ticks - clock->ticks < clock->reach, true);
}

/* No value that goes through this is less than the one before. */
static inline int64_t tsc_clock_publish(struct tsc_clock *clock, int64_t ns)
{
    int64_t latest = atomic_load_explicit(&clock->latest, memory_order_relaxed);
    latest = ns > latest ? ns : latest;
    atomic_store_explicit(&clock->latest, latest, memory_order_relaxed);
    return latest;
}

/* The clock gave `ns` just after `ticks`. */
void tsc_clock_set(struct tsc_clock *clock, uint64_t rate, uint64_t ticks, int64_t ns);

/* As tsc_clock_estimate, now, and only by the time-stamp counter, so that it calls nothing. */
static inline bool tsc_clock_try(const struct tsc_clock *clock, int64_t *ns)
{
    uint64_t rate = clock->rate;
    return rate && tsc_clock_estimate(clock, rate, tsc_clock_ticks(rate), ns);
}

/* CLOCK_MONOTONIC plus an offset, for when tsc_clock_try fails; the two never go back. The
 * processor may take ticks ahead of earlier instructions, so these values must not be compared with
 * another thread's. */
int64_t tsc_clock_renew_elapsed(struct tsc_clock *clock, int64_t offset_ns);

#endif
