/* The report's contents: PAPI's layout, with our additions only where PAPI's reader allows them. */
#ifndef REGIONS_REPORT_H
#define REGIONS_REPORT_H

#include <stdio.h>

#include "regions/call_log.h"
#include "regions/counters.h"
#include "util/json_stream.h"
#include "util/run.h"

enum report_kind {
    REPORT_AT_EXIT,
    /* A saver's, which are incomplete. */
    REPORT_SO_FAR,
    REPORT_AFTER_DEATH,
};

enum { REPORT_ID_SIZE = RUN_ID_SIZE };

struct report {
    const struct plan *plan;
    const struct run *run;
    struct thread_records *threads;
    pid_t pid;
    enum report_kind kind;
    const char *keeper_id; /* which no other process's reports have */
    struct timespec begun; /* of a saver's: when the program's first region was */
    int exit_status;

    /* From report_survey. */
    size_t thread_count, lost_count;
    const char *first_lost, *first_loss; /* of the first call left out: its region, and why */
    bool is_folded;
};

/* Settles which calls are in the report, whatever the threads go on to do. */
void report_survey(struct report *report);

/* Writes and flushes. On failure returns false and sets errno. */
bool report_write(const struct report *report, FILE *file, enum json_stream_layout layout);

/* What the first REPORT_HEAD_SIZE bytes of a report tell. */
struct report_head {
    char run[RUN_ID_SIZE];
    char keeper_id[REPORT_ID_SIZE]; /* empty if it is complete */
};

enum { REPORT_HEAD_SIZE = 256 };

/* False if it is not one of ours. */
bool report_read_head(const char *text, struct report_head *head);

#endif
