/* Counting what belongs to no thread: a process's I/O and memory, and what the node shares. Nothing
 * is put into the command for this. */
#ifndef STAT_GAUGES_H
#define STAT_GAUGES_H

#include "papillon/commands/stat/attached_set.h"
#include "papillon/commands/stat/subject.h"
#include "papillon/commands/stat/thread_counts.h"

/* A level's readings, each weighted by the time since the one before. */
struct average {
    long double sum;
    long long ns;
};

struct gauge {
    int set;     /* PAPI_NULL if the event is not a gauge, or has failed */
    int own_set; /* for a process's total: ours, to which the command's passes when it ends */
    unsigned flags;
    const _Atomic uint64_t *by_engine; /* how much of it the runtime has done; or NULL */
    uint64_t by_engine_at_start;
    long long least;            /* that a total may yet read, so that no interval is negative */
    struct count whole, recent; /* the run's count, and a level's greatest since it was last read */
    struct average whole_average, recent_average; /* in place of the greatest, if it is averaged */
    long long started_ns; /* of a total of the node's, by the monotonic clock; else 0 */
    long long polled_ns;  /* when a level of the node's was last read, in the run */
    bool has_failed;      /* in its latest reading */
};

struct gauges {
    const struct event_list *list;
    char (*reasons)[REASON_SIZE];
    struct subject *subject;
    struct thread_counts *threads; /* or NULL */
    int clock;                     /* a set on all the command's descendants, or PAPI_NULL */
    bool needs_polls, has_process_levels, has_ended;
    bool has_slow_polls; /* for which the command may have had to wait */
    bool has_orphans;    /* whose I/O and memory are missing */
    bool has_lost_ends;  /* of a running process's totals, since it has ended */
    long long pause_ns, next_poll_ns;
    struct gauge of[MOST_EVENTS];
};

/* Before the command is released. It writes to `reasons` why an event fails. `shared` is NULL
 * without the engine. */
void gauges_start(struct gauges *gauges, const struct event_list *list, struct subject *subject,
                  struct thread_counts *threads, const struct shared *shared,
                  char (*reasons)[REASON_SIZE]);

/* As subject_wait. It polls the levels meanwhile. */
bool gauges_wait(struct gauges *gauges, long long until_ns);

/* Sets the counts of its events: totals so far, and each level's greatest or mean reading, since
 * the start or else since the last such call. */
void gauges_read(struct gauges *gauges, struct count *counts, bool since_start);
void gauges_end(struct gauges *gauges);

#endif
