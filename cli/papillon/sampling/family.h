/* Watches a process and its descendants from outside, and counts events for each of their threads:
 * with perf events, and from /proc where those are refused. */
#ifndef SAMPLING_FAMILY_H
#define SAMPLING_FAMILY_H

#include "papillon/sampling/perf_counts.h"
#include "papillon/sampling/perf_tasks.h"
#include "papillon/sampling/task_poller.h"
#include "papillon/support/intern.h"

struct family_request {
    int pid;
    bool is_running; /* else it has one thread, which is about to run the command */
    const struct event_terms *events; /* they must last; one with no terms is not counted */
    size_t event_count;
    struct perf_tasks_request rings;
    bool wants_exact_threads; /* even at the cost of a wakeup and more events for each new one */

    /* For a sampler; both may be NULL. The first opens its events for the living tasks, and returns
     * 0 or an errno. It is called again if threads have started meanwhile. */
    int (*open)(void *context);
    record_taker *take;
    void *context;
};

struct family {
    struct family_request request;
    struct tasks tasks;
    int refusal; /* the errno with which perf events were refused, or 0 */
    struct perf_rings rings;
    struct perf_tasks watch;
    struct task_poller poller;
    bool needs_polling;
    struct family_event {
        enum { BY_NOTHING, BY_COUNTER, BY_SWITCH_RECORDS, BY_POLLING } way;
        int refusal;
        struct perf_counts counts;
    } * events;
    size_t missed_threads; /* that started while it was attaching */
};

/* The family must stay where it is. This raises the limit on descriptors, so it comes after the
 * command's process has been made. */
void family_open(struct family *family, struct family_request request);

/* Has the calling thread ask for a short slice, with which newer kernels run it as soon as it
 * wakes. Else it waits until the program next enters the scheduler, and always finds it there. */
void family_wake_promptly(void);

/* Takes the records that the kernel has written. True if more will come soon. */
bool family_drain(struct family *family);

/* Readable when there are records to take; -1 if there never are. */
int family_descriptor(const struct family *family);

/* Looks at /proc. If `needs_polling`, it is to be called every few milliseconds. */
void family_poll(struct family *family);

/* Takes the last counts. It is best called before the process is reaped. */
void family_finish(struct family *family);

/* Before family_finish, perf events give only those of descendants that have ended. */
struct task_count family_count(struct family *family, const struct task *task, size_t event);

/* Of all the threads so far. */
struct task_count family_total(struct family *family, size_t event);

/* After family_finish: adds a sentence for each way in which work was missed. */
void family_explain_gaps(struct family *family, struct strings *problems);

void family_close(struct family *family);

#endif
