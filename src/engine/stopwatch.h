/* Times stretches of the calling thread's processor time, mostly with no system call.
 *
 * Most are timed by the wall clock. A long one may include a wait for the processor. It is
 * corrected by how far the thread's clock has fallen behind since an anchor, which is never much
 * older than the stretch. */
#ifndef ENGINE_STOPWATCH_H
#define ENGINE_STOPWATCH_H

#include "engine/system.h"

enum { STOPWATCH_LONG_NS = 100000 };

/* One for each thread. It starts as all zeros. */
struct stopwatch {
    int64_t anchor_ns, anchor_own_ns; /* the time, and the thread's processor time */
};

/* The result is not 0. */
static inline int64_t stopwatch_start(struct stopwatch *watch)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns - watch->anchor_ns > STOPWATCH_LONG_NS)
        *watch = (struct stopwatch){now_ns, system_thread_ns()};
    return now_ns;
}

static inline int64_t stopwatch_stop(struct stopwatch *watch, int64_t start_ns)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), ns = now_ns - start_ns;
    if (ns > STOPWATCH_LONG_NS) {
        int64_t own_ns = system_thread_ns();
        ns -= (now_ns - watch->anchor_ns) - (own_ns - watch->anchor_own_ns);
        *watch = (struct stopwatch){now_ns, own_ns};
    }
    return ns > 0 ? ns : 0;
}

#endif
