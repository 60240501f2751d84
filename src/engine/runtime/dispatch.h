/* The steps of a host's dispatcher, which decides where a thread goes when it leaves translated
 * code. They need the engine's lock. A dispatcher ends by setting the cpu's `exit` to
 * EXIT_COMPUTED. */
#ifndef ENGINE_RUNTIME_DISPATCH_H
#define ENGINE_RUNTIME_DISPATCH_H

#include "engine/runtime/system_calls.h"

struct dispatch {
    bool is_computed; /* the thread has come by an indirect branch */
    bool is_at_call;  /* it is about to make a system call */
    bool is_asked;    /* it has left by EXIT_ASKED */
    bool log_was_full;
    bool is_out_of_budget, is_to_step; /* see translate/budget.h */
    int owed; /* instructions that have run, which dispatch_resume sees counted */
};

/* Sets `next_pc`, and empties a full log. */
struct dispatch dispatch_begin(struct engine *engine);

/* Counts the system call, and has `handler` make it. */
struct call_outcome dispatch_run_call(struct engine *engine, call_handler *handler);

/* Has the thread come to its system call again, after any signal that is pending. */
void dispatch_repeat_call(struct engine *engine);

/* Goes on translated at `next_pc`. A system call that neither function above has dealt with is made
 * there. Returns why the thread must go native, or NULL. */
const char *dispatch_resume(struct engine *engine, struct dispatch dispatch);

#endif
