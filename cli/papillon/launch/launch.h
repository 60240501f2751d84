/* Runs the measured command with the streams, signals and exit status that it would have had alone.
 */
#ifndef LAUNCH_LAUNCH_H
#define LAUNCH_LAUNCH_H

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "papillon/launch/engine_run.h"
#include "util/clock.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

#define TASK_CLOCK "perf::TASK-CLOCK"

struct launch {
    char **command;
    pid_t pid;
    int channel;
    long long started_ns;

    /* Once it has ended. */
    int status; /* as from wait */
    long long elapsed_ns;
    struct rusage usage;
};

/* Makes the process, which waits, so that counters can be attached to it. With `run`, which may be
 * NULL, the command is to run under the engine. */
struct launch launch_prepare(char **command, const struct engine_run *run);

/* If the command cannot be run, ends this one with status 126 or 127, as a shell does. If it has
 * run before, there are results to keep, and only this run ends so. */
void launch_release(struct launch *launch);

/* Passes signals on until the command ends, which gives true, or has run for `until_ns`, if that is
 * not negative. */
bool launch_wait(struct launch *launch, long long until_ns);

/* Once it has ended: takes its status and usage. */
void launch_reap(struct launch *launch);

/* As a shell would give it. */
int launch_exit_status(int status);

/* Returns the status with which to exit, or dies by the signal that killed the command. */
int launch_finish(int status);

long long launch_elapsed_ns(const struct launch *launch);

#endif
