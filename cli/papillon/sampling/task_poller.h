/* Follows threads by reading /proc again and again: their usage, and where perf events are refused
 * also their coming and going. What a thread does after the last look at it is not seen. */
#ifndef SAMPLING_TASK_POLLER_H
#define SAMPLING_TASK_POLLER_H

#include "papillon/sampling/procfs.h"

struct polled_task {
    struct thread_state state;            /* at the latest look */
    long long earlier_usage[USAGE_KINDS]; /* from before the measurement */
    long long ran_ns;                     /* when it was last seen to have run */
    long long looked_ns;
    long long round_ns; /* between the last two rounds that knew of it */

    /* Of the process, if this is its first thread. */
    struct polled_process {
        long long round;       /* in which `has_run` was found out */
        long long clock_ns;    /* its processor time */
        long long unplaced_ns; /* how much of that no thread was seen to use */
        long long scan_ns;     /* its idle threads may be looked at again from then on */
        bool has_run, may_have_new_threads;
    } process;
};

/* Starts zeroed but for the first three. */
struct task_poller {
    bool finds_tasks, wants_switches;
    bool wants_waking; /* a thread must be seen to be runnable from the moment that it wakes */
    struct polled_task *tasks;
    size_t task_count;
    int latest_id; /* on the whole machine, at the last round */
    struct new_id {
        int id;
        long long noted_ns;
    } * new_ids; /* those of which it is not yet known whether they are the command's */
    size_t new_id_count;
    long long round, now_ns, previous_ns;
    MAP_OF(struct { int pid; }) strangers; /* children from before the measurement */
};

/* Notes what the living tasks have used so far, and which children they have. */
void task_poller_start(struct task_poller *poller, struct tasks *tasks);

/* Looks at the threads that may have run. The cost follows their number, and not that of all. */
void task_poller_poll(struct task_poller *poller, struct tasks *tasks);

/* Looks at every living thread. */
void task_poller_poll_all(struct task_poller *poller, struct tasks *tasks);

/* Valid until the next call of any of these. */
struct polled_task *task_poller_item(struct task_poller *poller, const struct task *task);

/* Since the start, as of the latest look. */
void task_poller_usage(struct task_poller *poller, const struct task *task,
                       long long usage[USAGE_KINDS]);

/* How long a thread that has ended may have run after the last look. */
long long task_poller_unseen_ns(struct task_poller *poller, const struct task *task);

void task_poller_free(struct task_poller *poller);

#endif
