/* The keeper: a small process that saves the finished regions of a program, in case that should
 * never exit. This is the program's side, and src/keeper/ has the other.
 *
 * It is no thread, since a first thread slows the C library and bars unshare; and no child, since
 * the program might wait for it. The program does nothing for it but write its records in the
 * journal, so no saving shows in a region's counts, and no file system can hold a region up. */
#ifndef REGIONS_KEEPER_H
#define REGIONS_KEEPER_H

#include <pthread.h>

#include "regions/output_folder.h"

/* The keeper's one argument, since only one of the same build can read the records. */
#define KEEPER_PROTOCOL "papillon-" PAPILLON_VERSION

/* The journal's root. */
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

/* Starts the journal with a copy of the plan, and a keeper unless the user wants none. `obstacle`
 * is NULL, or why one that is wanted cannot start. The result is NULL, with the error recorded, if
 * there is no memory. Needs LOCK_REGIONS, and the process's mark set. */
struct process_records *keeper_start(const struct plan *plan, const struct run_origin *origin,
                                     const char *directory, const char **obstacle);

/* Takes `storing`, also from a process that has died with it. False if the other is stuck. */
bool keeper_take_turn(struct process_records *records);

#endif
