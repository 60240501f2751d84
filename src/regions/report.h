/* The report's contents: PAPI's layout, with our additions only where PAPI's reader allows them. */
#ifndef REGIONS_REPORT_H
#define REGIONS_REPORT_H

#include <stdio.h>

#include "regions/recorder.h"
#include "util/run.h"

struct report {
    const struct plan *plan;
    const struct run *run;
    struct recorder *recorders;
    int exit_status;

    /* From report_survey. */
    size_t recorder_count, lost_count;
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
