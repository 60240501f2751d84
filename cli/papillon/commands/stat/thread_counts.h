/* Each thread's share of the kernel's, the PMU's and the estimated events, for a process and its
 * descendants, counted from outside. A thread of this process keeps up with them meanwhile. */
#ifndef STAT_THREAD_COUNTS_H
#define STAT_THREAD_COUNTS_H

#include <sys/resource.h>
#include <sys/types.h>

#include "papillon/commands/stat/event_list.h"

struct thread_counts;

/* A thread keeps its row through exec, and has the name that it had last. */
struct thread_row {
    int pid, tid;
    const char *name;                 /* interned */
    struct count counts[MOST_EVENTS]; /* by position in the list; unknown if not counted */
};

/* Takes each of the `wanted` events that it can. `is_running` is false for a command that is about
 * to be released. The PMU has no room to count an event twice, so a hardware event that is wanted
 * here must not be in an attached set too. The signals that are passed on must be blocked. */
struct thread_counts *thread_counts_start(const struct event_list *list, const bool *wanted,
                                          pid_t pid, bool is_running);

/* Why a wanted event is not counted, or NULL if it is. */
const char *thread_counts_refusal(const struct thread_counts *threads, int event);

/* The total of all threads so far. Where perf events are refused, it lacks what each thread did in
 * its last few milliseconds, so what wait tells is the better final total. */
struct count thread_counts_total(struct thread_counts *threads, int event);

/* Between these the thread that follows the command reads no files. `threads` may be NULL. */
void thread_counts_pause(struct thread_counts *threads);
void thread_counts_resume(struct thread_counts *threads);

/* Takes the last counts, and adds a sentence to `problems` for each way in which work was missed.
 * `usage` is what wait told, or NULL. Returns the number of rows. */
size_t thread_counts_finish(struct thread_counts *threads, const struct rusage *usage,
                            struct strings *problems);

/* After that. Rows are in the order in which the threads started. */
void thread_counts_row(struct thread_counts *threads, size_t number, struct thread_row *row);

void thread_counts_free(struct thread_counts *threads);

#endif
