/* The root of a process's journal, through which it and whoever saves for it find the rest. */
#ifndef REGIONS_RECORDS_H
#define REGIONS_RECORDS_H

#include <pthread.h>

#include "regions/output_folder.h"

struct process_records {
    struct plan *plan;
    struct thread_records *_Atomic threads; /* in the order of their first regions */
    struct run run;
    pid_t pid;
    const char *directory;
    struct timespec begun; /* the first region, by the real-time clock */

    pthread_mutex_t storing; /* held by either process while it stores a report, for the rest */
    struct saved_report saved;
    _Atomic bool has_exited; /* the program has made its own report */
};

/* Makes it with a copy of the plan, and claims the output folder. NULL, with the error recorded, if
 * there is no memory. */
struct process_records *records_make(const struct plan *plan, const struct run_origin *origin,
                                     const char *directory);

/* Takes `storing`, also from a process that has died with it. False if the other is stuck. */
bool records_take_turn(struct process_records *records);

#endif
