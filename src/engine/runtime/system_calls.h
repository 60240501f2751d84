/* Carries out the few system calls that the engine must see. */
#ifndef ENGINE_RUNTIME_SYSTEM_CALLS_H
#define ENGINE_RUNTIME_SYSTEM_CALLS_H

#include "engine/runtime/instance.h"

/* With neither, the thread is to go on translated at `next_pc`. */
struct call_outcome {
    bool is_resumed;      /* the way on has been set */
    const char *obstacle; /* why the thread must go native, and make the call itself */
};

/* For the call that the thread has left by `exit` to make. */
struct call_outcome system_calls_run(struct engine *engine, const struct exit *exit);

/* Completes the parent's side of a clone, if that is what brought the thread to the dispatcher. */
void system_calls_finish_clone(struct engine *engine);

#endif
