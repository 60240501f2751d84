/* How long a thread has been asleep. Only the scheduler's statistics tell. */
#ifndef ENGINE_REMOTE_ATTACH_SLEEP_H
#define ENGINE_REMOTE_ATTACH_SLEEP_H

#include <stdbool.h>
#include <stdint.h>

struct sleep {
    bool is_known;
    int processor;
    int64_t since_ns; /* by that processor's own clock */
    long switches;
};

/* Just before the thread is asked to stop, and when it has. */
struct sleep sleep_observe(int tid);
void sleep_confirm(struct sleep *sleep, int tid);

/* Until now. It may be too short, and is 0 if it is not known. */
int64_t sleep_length_ns(const struct sleep *sleep);

#endif
