/* Reading a clock without asking for it: its last reading, plus the time since by the processor's
 * ticks. An estimate reaches only ANCHOR_REACH_NS past its reading, so nothing that the ticks
 * cannot see, and no signal handler that moves the anchor meanwhile, can put it further out than
 * that.
 *
 * An anchor belongs to one thread, and starts as all zeros. Usable in a signal handler. */
#ifndef BASE_ANCHOR_H
#define BASE_ANCHOR_H

#include <stdatomic.h>
#include <stdbool.h>

#include "util/clock.h"

enum { ANCHOR_REACH_NS = 16000 };

struct anchor {
    uint64_t ticks, reach;
    int64_t ns_at_no_ticks;
    /* Nanoseconds in a tick of the time-stamp counter, times 2^64; 0 if the ticks are nanoseconds.
     */
    uint64_t rate;
    _Atomic int64_t latest;
};

/* 0 until the time-stamp counter has been timed, and always if the kernel does not trust it. */
uint64_t anchor_rate(void);

/* Begins that timing. It reads a file, which a clock must not: the program may be in a sandbox by
 * then. */
void anchor_prepare(void);

static inline uint64_t anchor_ticks(uint64_t rate)
{
#ifdef __x86_64__
    if (__builtin_expect(rate != 0, true))
        return __builtin_ia32_rdtsc();
#endif
    (void)rate;
    return (uint64_t)clock_ns(CLOCK_MONOTONIC);
}

static inline int64_t anchor_ticks_to_ns(uint64_t rate, uint64_t ticks)
{
    return (int64_t)(__builtin_expect(rate != 0, true) ? (uint64_t)((__uint128_t)ticks * rate >> 64)
                                                       : ticks);
}

/* `rate` is the anchor's. False if the reading is too old, or newer than the ticks. */
static inline bool anchor_estimate(const struct anchor *anchor, uint64_t rate, uint64_t ticks,
                                   int64_t *ns)
{
    *ns = anchor->ns_at_no_ticks + anchor_ticks_to_ns(rate, ticks);
    atomic_signal_fence(memory_order_seq_cst);
    return __builtin_expect(ticks - anchor->ticks < anchor->reach, true);
}

/* No value that goes through this is less than the one before. */
static inline int64_t anchor_publish(struct anchor *anchor, int64_t ns)
{
    int64_t latest = atomic_load_explicit(&anchor->latest, memory_order_relaxed);
    latest = ns > latest ? ns : latest;
    atomic_store_explicit(&anchor->latest, latest, memory_order_relaxed);
    return latest;
}

/* The clock gave `ns` just after `ticks`. */
void anchor_set(struct anchor *anchor, uint64_t rate, uint64_t ticks, int64_t ns);

/* As anchor_estimate, now, and only by the time-stamp counter, so that it calls nothing. */
static inline bool anchor_try(const struct anchor *anchor, int64_t *ns)
{
    uint64_t rate = anchor->rate;
    return rate && anchor_estimate(anchor, rate, anchor_ticks(rate), ns);
}

/* CLOCK_MONOTONIC plus an offset, for when anchor_try fails; the two never go back. The processor
 * may take ticks ahead of earlier instructions, so values from an anchor must not be compared with
 * another thread's. */
int64_t anchor_renew_elapsed(struct anchor *anchor, int64_t offset_ns);

#endif
