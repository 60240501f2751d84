/* The fast read: a thread reads its own running set in a few instructions, with no call, if the set
 * is all registers of the PMU or one clock of the thread's. Each thread has a cache for one set of
 * either kind, which holds the last that it started or read. */
#ifndef SETS_FAST_READ_H
#define SETS_FAST_READ_H

#include "sets/eventset.h"
#include "sets/thread.h"
#include "sources/thread_clock.h"

/* The first finds out whether the set can be read fast; the second puts it in the cache if so. They
 * are for the set's own thread, once its groups have started, and while it cannot stop. */
void fast_read_prepare(struct eventset *set);
void fast_read_cache(struct eventset *set);

/* From any thread. Afterwards no fast read is using the set's groups. */
void fast_read_withdraw(struct eventset *set);

#define FAST_READ_INLINE static inline __attribute__((always_inline))

FAST_READ_INLINE bool fast_read_terms(const struct eventset *set, long long *values)
{
    const struct term *term = set->terms;
    if (!pmu_register_is_whole(&term->reg))
        return false;
    for (long long *end = values + set->term_count;; term++) {
        uint64_t total,
            baseline = (uint64_t)atomic_load_explicit(&term->baseline, memory_order_relaxed);
        if (!pmu_register_read(&term->reg, &total))
            return false;
        *values++ = (long long)(total - baseline);
        if (values == end)
            return true;
    }
}

/* False if the set is not in the cache, or must be read in the full way this time. */
FAST_READ_INLINE bool fast_read_registers(int handle, long long *values)
{
    struct thread *own = thread_if_known();
    if (!own || !atomic_load_explicit(own->registers.process_mark, memory_order_relaxed))
        return false;
    /* Another thread that stops the set waits for this. Only its own thread writes it. */
    unsigned reads = atomic_load_explicit(&own->registers.readers, memory_order_relaxed);
    own->registers.readers = reads + 1;
    const struct eventset *set = own->registers.set;
    bool is_read = set && set->handle == handle && fast_read_terms(set, values);
    atomic_store_explicit(&own->registers.readers, reads, memory_order_release);
    return is_read;
}

/* Whether this is the set of one clock that the calling thread has in its cache. */
FAST_READ_INLINE bool fast_read_has_clock(int handle)
{
    const struct thread *own = thread_if_known();
    return own && handle != PAPI_NULL &&
           atomic_load_explicit(&own->clock.handle, memory_order_relaxed) == handle;
}

/* For the set in the cache. `ticks` are tsc_clock_ticks at the thread clock's rate. False if the
 * set must be read in the full way this time. */
FAST_READ_INLINE bool fast_read_clock(int handle, uint64_t ticks, long long *value)
{
    const struct thread *own = thread_if_known();
    const struct cached_clock *clock = &own->clock;
    int64_t ns;
    unsigned fills = atomic_load_explicit(&clock->fills, memory_order_acquire);
    if (atomic_load_explicit(&own->engine->starts, memory_order_relaxed) != clock->engine_starts ||
        !thread_clock_estimate(ticks, &ns) || ns >= clock->scale.until_ns)
        return false;
    ns -= clock->scale.from_ns;
    uint64_t total = (uint64_t)(clock->scale.total +
                                (clock->scale.khz ? clock_ns_to_cycles(ns, clock->scale.khz) : ns));
    uint64_t baseline = (uint64_t)atomic_load_explicit(clock->baseline, memory_order_acquire);
    *value = (long long)(total - baseline);
    /* The set may have been reset since it was cached, or stopped by another thread. */
    bool is_same = baseline == clock->known_baseline;
    atomic_signal_fence(memory_order_seq_cst);
    return is_same && clock->fills == fills &&
           atomic_load_explicit(&clock->handle, memory_order_relaxed) == handle;
}

#endif
