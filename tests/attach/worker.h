/* Processes to attach to, and what can be seen of them from outside. */
#ifndef ATTACH_WORKER_H
#define ATTACH_WORKER_H

#include <sys/types.h>

#include "routines.h"
#include "support/measure.h"
#include "support/process.h"

/* Two pipes to a routine_serve. */
struct channel {
    int requests[2], answers[2];
};

struct channel channel_open(void);
void channel_serve(const struct channel *channel);

/* Returns when the thread is waiting for the next. */
void channel_ask(const struct channel *channel, pid_t tid, uint64_t rounds);

/* Makes routine_serve return. */
void channel_dismiss(const struct channel *channel);

/* A child that dies with the test, and that anyone of this user's may trace. */
pid_t fork_worker(void);

/* One that serves, and then exits. */
pid_t start_worker(const struct channel *channel);

/* Until the thread sleeps in that system call. */
void await_call(pid_t tid, long number);

/* Until its state in /proc has that letter. */
void await_state(pid_t tid, char letter);

/* Stopped, and not yet attached. */
int inheriting_set(const char *names);

int start_attached(int set, pid_t tid);
long long read_first(int set);
long long stop_first(int set);

/* Its mappings, limits, descriptors, signals and tracer. The caller frees the text. */
char *describe_process(pid_t pid);

/* Frees the text. */
void assert_process_is(pid_t pid, char *description);

bool is_translated(pid_t pid);

#endif
