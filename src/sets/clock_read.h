/* The shortest way to read a set whose one event is a clock of the thread's own. Each thread keeps
 * at hand the last such set that it started or read. */
#ifndef SETS_CLOCK_READ_H
#define SETS_CLOCK_READ_H

#include "sets/eventset.h"
#include "sets/thread.h"
#include "sources/thread_clock.h"

#define CLOCK_READ_INLINE static inline __attribute__((always_inline))

CLOCK_READ_INLINE bool clock_read_is_at_hand(int handle)
{
    const struct thread *own = thread_if_known();
    return own && handle != PAPI_NULL &&
           atomic_load_explicit(&own->clock.handle, memory_order_relaxed) == handle;
}

/* For the set at hand. `ticks` are tsc_clock_ticks at the thread clock's rate. False if the set
 * must be read in the full way this time. */
CLOCK_READ_INLINE bool clock_read_set(int handle, uint64_t ticks, long long *value)
{
    const struct thread *own = thread_if_known();
    const struct clock_at_hand *clock = &own->clock;
    int64_t ns;
    unsigned puts = atomic_load_explicit(&clock->puts, memory_order_acquire);
    if (atomic_load_explicit(&own->engine->starts, memory_order_relaxed) != clock->engine_starts ||
        !thread_clock_estimate(ticks, &ns))
        return false;
    ns -= clock->scale.ns_at_start;
    uint64_t total = (uint64_t)(clock->scale.khz ? clock_ns_to_cycles(ns, clock->scale.khz) : ns);
    uint64_t baseline = (uint64_t)atomic_load_explicit(clock->baseline, memory_order_acquire);
    *value = (long long)(total - baseline);
    /* The set may have been reset since it was put at hand, or stopped just now by another thread.
     */
    bool is_same = baseline == clock->known_baseline;
    atomic_signal_fence(memory_order_seq_cst);
    return is_same && clock->puts == puts &&
           atomic_load_explicit(&clock->handle, memory_order_relaxed) == handle;
}

#endif
