/* Stops a running thread with ptrace, and lets it go again as if it had never been stopped.
 *
 * The request to stop acts on a system call as a signal does. The kernel makes most such calls
 * again by itself. One that fails with EINTR instead is made again here, and one that has moved
 * part of its bytes is made to move the rest. A setuid program that the thread ran meanwhile has
 * been denied its privileges, and is run again before its first instruction. */
#ifndef SAMPLING_THREAD_STOP_H
#define SAMPLING_THREAD_STOP_H

#include "papillon/sampling/registers.h"

struct thread_stop {
    struct stopped_thread thread; /* as it first stopped */
    enum { STOP_ASKED, STOP_BEFORE_PIECE, STOP_IN_PIECE, STOP_KILLED, STOP_OVER } phase;
    bool runs_again; /* it repeats an exec that the stop has cost its privileges */
    bool is_given_up;
    struct partial_call call;
    uint64_t done; /* of the call's bytes */
};

/* False, with errno set, if it is refused. */
bool thread_stop_ask(struct thread_stop *stop, int pid, int tid);

typedef void stop_viewer(void *context, const struct stopped_thread *thread);

/* To be called at each SIGCHLD, until the phase is STOP_OVER. It never waits for the thread to get
 * a processor. `view` is called at most once, while the thread stands still. `own_child` is not
 * reaped.
 */
void thread_stop_advance(struct thread_stop *stop, int own_child, stop_viewer *view, void *context);

/* A call that is still moving its bytes will end at once with those that it has moved. */
void thread_stop_give_up(struct thread_stop *stop);

#endif
