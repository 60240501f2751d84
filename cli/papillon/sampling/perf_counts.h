/* Each thread's count of one event. An inherited event is opened for each processor, and the kernel
 * reports a thread's share of each when the thread ends. It writes them all from the thread's own
 * processor, where it could collide with another event's records, so each has a ring to itself.
 *
 * Some kernels, such as 6.1, never write those reports. There the inherited event gives only the
 * total, and a thread can get events of its own as soon as its start is known. */
#ifndef SAMPLING_PERF_COUNTS_H
#define SAMPLING_PERF_COUNTS_H

#include "papillon/sampling/event_terms.h"
#include "papillon/sampling/perf_tasks.h"

struct task_count {
    bool is_known;
    long long value;
    unsigned flags; /* of its origin */
};

struct perf_reading {
    uint64_t value, enabled_ns, running_ns;
};

struct root_counter {
    uint64_t id;
    size_t root;
    int term;
    int descriptor;            /* for the root and all its descendants, on one processor */
    struct perf_reading ended; /* the sum of the descendants that have */
};

/* Starts zeroed but for the first three. */
struct perf_counts {
    const struct event_terms *event;
    bool waits_for_exec; /* of the roots; else it counts from now */
    bool counts_late;    /* threads get events of their own where the kernel does not report */
    MAP_OF(struct root_counter) counters;
    struct task_readings {
        struct perf_reading *terms; /* NULL until one is known */
        int *own;                   /* descriptors, for the thread alone; or NULL */
    } * tasks;
    size_t task_count;
    bool is_multiplexed; /* once it has finished */
};

bool perf_counts_are_reported(void);

/* For each of the living tasks, which are roots. Returns 0 or an errno. */
int perf_counts_open(struct perf_counts *counts, struct perf_rings *rings,
                     const struct perf_tasks *watch, const struct tasks *tasks);

/* Passes over records that are not its own. */
void perf_counts_take(struct perf_counts *counts, struct tasks *tasks,
                      const struct perf_event_header *record, const struct record_stamp *stamp);

/* Works out the roots' counts. Once, after the last record. */
void perf_counts_finish(struct perf_counts *counts, const struct tasks *tasks);

/* It may be unknown: above all for a descendant that is still running, and then on a PMU for its
 * root too. */
struct task_count perf_counts_of(const struct perf_counts *counts, const struct task *task);

/* Of all the threads so far. */
struct task_count perf_counts_total(const struct perf_counts *counts);

void perf_counts_free(struct perf_counts *counts);

#endif
