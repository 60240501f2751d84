/* What the library keeps for each thread. A thread needs no registration: its record is made when
 * it first needs one, and is freed when it ends. */
#ifndef SETS_THREAD_H
#define SETS_THREAD_H

#include <papi.h>

#include "engine/engine.h"
#include "sources/source.h"
#include "sources/ticker.h"

enum { MAX_SAMPLED_SETS = 16 };

/* The two caches of fast_read.h. Another thread may only empty them. */
struct cached_registers {
    struct eventset *_Atomic set;
    _Atomic unsigned readers;
    const _Atomic unsigned *process_mark; /* always 0 until the thread has had such a set */
};

struct cached_clock {
    _Atomic int handle; /* or PAPI_NULL */
    bool is_changing;
    _Atomic unsigned fills;
    unsigned engine_starts;
    struct clock_scale scale;
    const _Atomic long long *baseline;
    uint64_t known_baseline;
};

enum { SHORTCUT_RATE_EVENTS = 3 };

struct shortcut_reading {
    int64_t real_ns, cpu_ns;
    long long counts[SHORTCUT_RATE_EVENTS];
};

/* The set behind the calls of shortcuts.h. */
struct shortcut {
    const char *owner; /* the call that started it; NULL if none has */
    int handle, first_code;
    struct own_clock *own; /* if a rate needs the engine */
    struct shortcut_reading first, latest, at_fork;
};

struct thread {
    struct cached_registers registers;
    struct cached_clock clock;

    struct thread *next, **link; /* in the process's list, under LOCK_THREADS */
    _Atomic bool is_registered;
    bool is_naming; /* in the application's function, which may call the library */
    unsigned long id;
    void *specific[PAPI_NUM_TLS];
    const struct engine_activity *engine;
    _Atomic unsigned running_sets;

    struct shortcut shortcut;

    /* For sampling.c. */
    struct eventset *_Atomic sampled[MAX_SAMPLED_SETS];
    _Atomic bool is_sampling; /* in the signal handler */
    bool has_tick;            /* that no set has had yet */
    bool unblocked_signal;
    struct ticker ticker;
};

/* The calling thread's record, made if need be. NULL, with the error recorded, on failure. */
struct thread *thread_record(void);

/* The same, and registers the thread, which may call the application's function to name it. */
struct thread *thread_current(void);

/* NULL if the calling thread has no record. Usable in a signal handler. */
static inline struct thread *thread_if_known(void)
{
    extern _Thread_local struct thread *thread_own
        __attribute__((tls_model("initial-exec"), visibility("hidden")));
    return thread_own;
}

/* `engine->starts` differs from this once the engine has run on the thread, from now on. */
static inline unsigned thread_engine_mark(const struct engine_activity *engine)
{
    return engine->starts - engine->running;
}

int thread_unregister(void);

/* The application's function that names threads; NULL for none. */
int thread_set_identifier(unsigned long (*identify)(void));
unsigned long (*thread_identifier(void))(void);

/* Fills at most `room` places of each array that is not NULL, and returns how many threads there
 * are. */
int thread_list(unsigned long *ids, void **specific, int slot, int room);

/* Frees the calling thread's record, once it has no running set. */
void thread_end(struct thread *thread);

/* Unregisters every thread. */
void thread_forget_all(void);

/* In a forked child, where only the calling thread is left. */
void thread_forget_after_fork(void);

#endif
