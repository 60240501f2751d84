/* What is counted, and until when: a command that is launched, or a running process. */
#ifndef STAT_SUBJECT_H
#define STAT_SUBJECT_H

#include "papillon/commands/record/target.h"

struct subject {
    int pid;
    bool is_running; /* already */
    struct target target;
    int end; /* a descriptor that is readable once the running process has ended, or -1 */

    /* As of the last wait. */
    long long elapsed_ns;
    int status; /* the command's, as from wait */
};

/* As target_prepare. */
void subject_prepare(struct subject *subject, int pid, char **command,
                     const struct engine_run *engine);
void subject_release(struct subject *subject);

long long subject_elapsed_ns(const struct subject *subject);

/* As launch_wait. A running process is counted until it or the command ends, or a signal comes. */
bool subject_wait(struct subject *subject, long long until_ns);

/* As launch_reap, unless it is a running process. */
void subject_reap(struct subject *subject);

/* What wait has told; NULL for a running process. */
const struct rusage *subject_usage(const struct subject *subject);

/* Ends a command that only sets the time. */
void subject_finish(struct subject *subject);

#endif
