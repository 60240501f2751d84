/* The shortest way to read a set: from the PMU's registers, by the thread that it counts. Each
 * thread keeps at hand the last such set that it started or read. */
#ifndef SETS_LIVE_READ_H
#define SETS_LIVE_READ_H

#include "sets/eventset.h"
#include "sets/thread.h"

LIVE_INLINE bool live_read_terms(const struct eventset *set, long long *values)
{
    const struct term *term = set->terms;
    if (!pmu_register_is_whole(&term->live))
        return false;
    for (long long *end = values + set->term_count;; term++) {
        uint64_t total,
            baseline = (uint64_t)atomic_load_explicit(&term->baseline, memory_order_relaxed);
        if (!pmu_register_read(&term->live, &total))
            return false;
        *values++ = (long long)(total - baseline);
        if (values == end)
            return true;
    }
}

/* False if the set is not the one at hand, or must be read in the full way this time. */
LIVE_INLINE bool live_read_set(int handle, long long *values)
{
    struct thread *own = thread_if_known();
    if (!own || !atomic_load_explicit(own->live_mark, memory_order_relaxed))
        return false;
    /* Another thread that stops the set waits for this. Only its own thread writes it. */
    unsigned reads = atomic_load_explicit(&own->live_reads, memory_order_relaxed);
    own->live_reads = reads + 1;
    const struct eventset *set = own->live_set;
    bool is_read = set && set->handle == handle && live_read_terms(set, values);
    atomic_store_explicit(&own->live_reads, reads, memory_order_release);
    return is_read;
}

#endif
