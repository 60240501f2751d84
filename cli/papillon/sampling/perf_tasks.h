/* Follows forks, programs, names, mappings and exits through the records of perf events. An
 * inherited event needs a ring for each processor; samples go to the same rings. */
#ifndef SAMPLING_PERF_TASKS_H
#define SAMPLING_PERF_TASKS_H

#include "papillon/sampling/perf_rings.h"
#include "papillon/sampling/tasks.h"

struct perf_tasks_request {
    size_t ring_size; /* it is made smaller until the rings may be locked in memory */
    size_t watermark; /* in 1/64 of a ring: how full it is when it wakes the reader; may be 0 */
    bool wants_mappings, wants_switches;
};

/* Starts zeroed. */
struct perf_tasks {
    struct watched_processor {
        int cpu, ring;
    } * processors;
    size_t processor_count;
    size_t ring_size;    /* on the processors where the command may run */
    long long *switches; /* by task */
    size_t switch_count;
    long long lost;
};

/* For each of the living tasks, which are roots. `rings` must be empty. Returns 0 or an errno; then
 * `rings` is empty again. */
int perf_tasks_open(struct perf_tasks *watch, struct perf_rings *rings, const struct tasks *tasks,
                    struct perf_tasks_request request);

/* Passes over records that are not its own. */
void perf_tasks_take(struct perf_tasks *watch, struct tasks *tasks,
                     const struct perf_event_header *record, const struct record_stamp *stamp);

/* The thread that a record is of, even if the record of its start was lost. */
struct task *perf_tasks_owner(struct tasks *tasks, const struct record_stamp *stamp);

void perf_tasks_free(struct perf_tasks *watch);

#endif
