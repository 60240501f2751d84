/* The application's system calls that both hosts must see, and treat alike. */
#ifndef ENGINE_RUNTIME_SYSTEM_CALLS_H
#define ENGINE_RUNTIME_SYSTEM_CALLS_H

#include "engine/runtime/instance.h"

/* With neither, the thread is to go on translated at `next_pc`. */
struct call_outcome {
    bool is_resumed;      /* the way on has been set */
    const char *obstacle; /* why the thread must go native, and make the call itself */
};

/* Called once the instruction is counted, and `next_pc` is past it. */
typedef struct call_outcome call_handler(struct engine *engine, const struct system_call *call);

enum call_kind system_calls_kind(const struct system_call *call);

/* Gives the application this result. */
struct call_outcome system_calls_done(struct engine *engine, long result);

call_handler system_calls_forward, system_calls_register_rseq;

/* These three need signals blocked. `resume` says where the return from a handler leads. */
call_handler system_calls_of_processor, system_calls_set_action;
struct call_outcome system_calls_return_from_signal(struct engine *engine,
                                                    void (*resume)(struct cpu *cpu,
                                                                   ucontext_t *context));

/* For a call of any of the kinds that start a task. False if it is sure to fail. */
bool system_calls_read_clone(const struct system_call *call, struct clone *clone);

#endif
