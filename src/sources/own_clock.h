/* The calling thread's own time and cycles: what it would have taken had the engine not run it, at
 * the speed that the processor really has. Usable in a signal handler.
 *
 * Between marks they follow the thread's clock at a fixed rate. A reading sets a new mark if the
 * engine has run, or the last is old. The speed, and the kernel's share of the time, are found anew
 * every few milliseconds. */
#ifndef SOURCES_OWN_CLOCK_H
#define SOURCES_OWN_CLOCK_H

#include "engine/engine.h"
#include "engine/remote/toll.h"
#include "sources/thread_clock.h"

enum own_time { OWN_NS, OWN_USER_NS, OWN_CYCLES, OWN_USER_CYCLES, OWN_TIMES };

/* All of it is words of 64 bits. */
struct own_mark {
    int64_t ns, until_ns; /* by the thread's clock; until then the rate stays */
    int64_t times[OWN_TIMES];
    int64_t khz;
    int64_t overhead_ns;
    struct engine_work work;
    struct pace {
        int64_t ns, user_ns, all_ns; /* the last two as the kernel's ticks tell */
        int64_t real_ns;
        int64_t streak_ns; /* in the kernel, over the latest paces that each had a tick there */
    } pace;
};

struct own_clock {
    struct own_mark marks[2]; /* so that a reader finds a whole one */
    _Atomic unsigned latest;
    bool is_marking, is_paused;
    _Atomic unsigned cycle_users;
    struct engine_activity *engine;
};

/* The clock is kept right between these two, which nest. `nominal_khz` is 0 if cycles are not
 * wanted. The second works from any thread. */
struct own_clock *own_clock_open(int64_t nominal_khz);
void own_clock_close(struct own_clock *clock, bool had_cycles);

/* `ns` is the clock's thread's time now, and `id` names that to another thread. */
void own_clock_read(struct own_clock *clock, clockid_t id, int64_t ns, int64_t times[OWN_TIMES]);

/* Between these the calling thread's clock stands still, so that reading the engine costs it
 * nothing. Call the second only if the first is true. */
bool own_clock_pause(void);
void own_clock_resume(void);

/* How much of the calling thread's time so far was the engine's. Its clock must be open. */
int64_t own_clock_lost_ns(void);

static inline const struct own_mark *own_clock_mark(const struct own_clock *clock)
{
    return &clock->marks[atomic_load_explicit(&clock->latest, memory_order_acquire) % 2];
}

#endif
