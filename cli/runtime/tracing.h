/* What a running thread does for a tracer that wants to hold it, or that has just let it go. */
#ifndef RUNTIME_TRACING_H
#define RUNTIME_TRACING_H

#include "runtime/process.h"

/* The tracer sets this. */
extern volatile bool tracing_is_awaited;

/* Where the call of a sequel returns to (see remote/attach/sequel.h), or 0. */
extern uintptr_t tracing_sequel;

/* The hook of struct cpu_hooks, for a thread that a tracer has entered. */
enum arrival tracing_signal_arrived(uintptr_t handler, int signal, ucontext_t *context,
                                    uint64_t mask);

/* In the dispatcher, once `next_pc` is known: ends what is left of a call that a tracer has
 * interrupted, and notices what the thread has brought with it. */
void tracing_follow_thread(struct engine *engine);

/* True if a tracer is waiting for the thread, which must then change nothing of the application's.
 */
bool tracing_keep_thread(struct engine *engine);

/* Last in the dispatcher: gives a waiting tracer a system call at which to catch the thread. */
void tracing_offer_thread(struct engine *engine);

#endif
