/* What is recorded, and until when: a command that is launched, or a running process. */
#ifndef RECORD_TARGET_H
#define RECORD_TARGET_H

#include "papillon/launch/launch.h"
#include "papillon/results/measurement.h"

struct target {
    int pid;         /* of the process that is sampled */
    bool is_running; /* already; any command then only sets the time */
    bool has_command;
    struct launch launch;
    int signals; /* a signalfd */
    long long started_ns;
};

/* `pid` is 0 to record the command. With one, `command` may be empty. Ends this command if there is
 * no such process. `engine` is NULL for a command that is to run natively. */
struct target target_prepare(int pid, char **command, const struct engine_run *engine);

/* The caller frees the list of the command's words. */
struct run_info target_describe(const struct target *target);

void target_release(struct target *target);

long long target_elapsed_ns(const struct target *target);

/* Until then, or a signal, or until `descriptor` is readable, if it is not -1. True if the
 * recording is to end. The command is not reaped. */
bool target_wait(struct target *target, int descriptor, long long until_ns);

/* Reaps the command, after ending it if it only sets the time. Returns the status, as from wait. */
int target_finish(struct target *target);

#endif
