/* The report's contents: PAPI's layout, with our additions only where PAPI's reader allows them. */
#ifndef REGIONS_REPORT_H
#define REGIONS_REPORT_H

#include <stdio.h>

#include "regions/call_log.h"
#include "regions/counters.h"
#include "util/run.h"

/* What is kept of each thread that has begun a region. It outlives the thread. */
struct region_thread {
    struct region_thread *_Atomic next; /* in the order of the threads' first regions */
    pid_t tid;
    struct counters counters;
    struct call_log log;

    /* The report's own: how many of the calls it has looked at. */
    size_t surveyed;
};

struct report {
    const struct plan *plan;
    const struct run *run;
    struct region_thread *threads;
    int exit_status;

    /* From report_survey. */
    size_t thread_count, lost_count;
    const char *first_lost, *first_loss; /* of the first call left out: its region, and why */
    bool is_folded;
};

/* Settles which calls are in the report, whatever the threads go on to do. */
void report_survey(struct report *report);

/* Writes and flushes. On failure returns false and sets errno. */
bool report_write(const struct report *report, FILE *file);

/* Finds the run's id in the start of a report; false if it is not one of ours. */
enum { REPORT_HEAD_SIZE = 256 };
bool report_find_run(const char *head, char id[RUN_ID_SIZE]);

#endif
