/* Sends the sample signal to one thread at intervals of its processor time, and never while it
 * waits: a signal would cut short a sleep or a poll. Usable in a signal handler. */
#ifndef SOURCES_TICKER_H
#define SOURCES_TICKER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct ticker {
    int64_t period_ns; /* 0 when it is off */
    int descriptor;    /* of a perf event; -1 if the timers stand in for it */
    int cpu_timer, wall_timer;
};

/* For the calling thread. The period may be made longer than asked. */
int ticker_start(struct ticker *ticker, int64_t period_ns);

/* From any thread; does nothing if it is off. */
void ticker_stop(struct ticker *ticker);
void ticker_forget_after_fork(struct ticker *ticker);

/* To be called for every sample signal. True if this one is a tick. */
bool ticker_receive(struct ticker *ticker, const siginfo_t *info);

#endif
