/* The ptrace requests and waits, for a thread that is traced for a moment only. */
#ifndef SAMPLING_TRACEE_H
#define SAMPLING_TRACEE_H

#include "papillon/sampling/registers.h"

enum tracee_state {
    TRACEE_RUNNING,
    TRACEE_GONE,
    TRACEE_INTERRUPTED,
    TRACEE_JOB_STOPPED,
    TRACEE_SIGNALLED, /* it is about to get a signal, which it loses unless that is passed on */
    TRACEE_AT_CALL,   /* at the start or the end of a system call */
    TRACEE_HAS_RUN_PROGRAM,
};

/* Whether this process may trace its own children. */
bool tracee_is_possible(void);

/* Starts to trace it, and asks it to stop. False, with errno set, if that is refused. */
bool tracee_interrupt(int tid);

/* Without waiting, unless `waits`. A thread that has ended is reaped, unless it is `own_child`.
 * `thread` gets the registers, and a new tid if it has taken over its process's. */
enum tracee_state tracee_state(struct stopped_thread *thread, int own_child, bool waits,
                               int *signal);

void tracee_set_registers(const struct stopped_thread *thread);

/* Until the next start or end of a system call. */
void tracee_resume(int tid);

/* False if the thread was killed in its stop. It then stays traced until it has been reaped. */
bool tracee_detach(int tid, int signal);

/* Whether the thread would natively never notice that signal. */
bool tracee_ignores(const struct stopped_thread *thread, int signal);

#endif
