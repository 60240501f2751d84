/* The process-wide locks, in one table so that a forked child finds none of them held.
 * A thread that holds one may take only those listed after it. Not for signal handlers. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

enum lock {
    LOCK_REGIONS,
    LOCK_JOURNAL,
    LOCK_LIBRARY,
    LOCK_THREADS,
    LOCK_HANDLES,
    LOCK_SETS, /* while any set's memory is being changed; it keeps only fork out */
    LOCK_EVENTS,
    LOCK_GAUGES,
    LOCK_POLLER,
    LOCK_NVIDIA,
    LOCK_PMU_EVENTS,
    LOCK_PMU,
    LOCK_SAMPLE_SIGNAL,
    LOCK_HARDWARE,
    LOCK_MODULES,
    LOCK_COUNT
};

/* While it holds a lock, the thread cannot be cancelled and its samples wait. */
void lock_take(enum lock lock);
void lock_release(enum lock lock);

void lock_take_all(void);
void lock_release_all(void);

#endif
