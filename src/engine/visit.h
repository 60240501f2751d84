/* A visit is library code's access to an engine: it holds the lock, and no signal handler runs.
 *
 * Blocking signals takes two system calls. A translated thread's handlers are all wrapped, so its
 * visit blocks them only if one arrives, and has the kernel deliver that one again afterwards. That
 * would put a real-time signal out of order, so a program that handles any gets no such saving. */
#ifndef ENGINE_VISIT_H
#define ENGINE_VISIT_H

#include <signal.h>
#include <ucontext.h>

#include "engine/state.h"

struct visit {
    struct engine *engine;
    int64_t start_ns; /* 0 if it is not being timed */
    bool is_nested;   /* in a handler that the engine does not know, which interrupted a visit */
};

struct visit visit_begin(struct engine *engine);

/* Frees the engine if nothing needs it any more. */
void visit_end(struct visit visit);

/* Blocks signals for the rest of the visit, and returns the mask that they had. */
uint64_t visit_block_signals(void);

/* For a wrapped handler that has interrupted a visit, and must then return. `info` may be NULL. */
void visit_postpone_signal(int signal, const siginfo_t *info, ucontext_t *context);

/* Between these two, time is the engine's and not the application's. */
int64_t visit_start_clock(void);
void visit_stop_clock(int64_t start_ns);

#endif
