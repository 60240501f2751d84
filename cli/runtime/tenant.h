/* A thread's sessions of the program's own, for which libpapi has asked (engine/remote/service.h).
 *
 * They share the thread's translations and exact counts with the runtime's session. But they have
 * models and samplers of their own, and leave out all that happens within the library, so they give
 * what they would natively. All of this needs the engine's lock. */
#ifndef RUNTIME_TENANT_H
#define RUNTIME_TENANT_H

#include "engine/remote/family.h"
#include "engine/remote/service.h"
#include "runtime/process.h"

enum { REMEMBERED_SIGNALS = 32 };

/* Where the thread stands. */
struct whereabouts {
    bool is_outside;    /* the library */
    int library_signal; /* whose handler of the library's it is in, or 0 */
};

struct tenant {
    struct engine *engine;    /* NULL once the thread has gone; the last stop then frees this */
    uintptr_t thread_pointer; /* by which the library finds its variables */
    struct sessions sessions;
    struct engine_session proxy; /* stands for them all, when the engine chooses how to translate */
    struct whereabouts now;
    bool is_counting;

    /* While it is counting, the exact ones lack the engine's present counts. */
    uint64_t totals[ENGINE_COUNTERS];

    /* Its shares in inheriting sessions of other threads: see heirs.h. */
    struct heir {
        struct engine_session session; /* its tenant is NULL if this one is free */
        uint64_t at_start[ENGINE_COUNTERS];
    } heirs[MAX_INHERITED];

    unsigned signal_count;
    struct interruption {
        const ucontext_t *context;
        uintptr_t pc, inside;
        struct whereabouts before;
    } signals[REMEMBERED_SIGNALS];

    struct engine_sampler *proxy_samplers[1], proxy_sampler;
    struct replay replay;
};

/* False if another library has been served already. */
bool tenant_meet_library(const struct service_library *library);

/* Finds or makes the engine's. NULL if there is no memory. */
struct tenant *tenant_of(struct engine *engine);

/* Only while the thread is outside translated code. Returns why it cannot, or NULL. */
const char *tenant_add(struct tenant *tenant, struct engine_session *session);

/* These two work from any thread. The second may free a tenant whose thread has gone. */
void tenant_read(struct tenant *tenant, uint64_t totals[ENGINE_COUNTERS]);
void tenant_remove(struct tenant *tenant, struct engine_session *session);

/* Notes whether the thread is outside the library, and so whether its sessions count. */
void tenant_move(struct tenant *tenant, bool is_outside);

/* Has the gate tell the runtime when the thread leaves it. */
void tenant_claim_gate(const struct tenant *tenant);

/* The thread's own record of what the engine has done to it; NULL if it has no session. */
struct engine_activity *tenant_activity(const struct tenant *tenant);

/* The rest do nothing for an engine without a tenant. */

/* For a thread that has just got its slot, or may have come to the fence around the library. */
void tenant_begin_thread(struct engine *engine);
void tenant_pass_fence(struct engine *engine);

/* Around a change of the engine's raw counts, or of the runtime's session. The second takes what
 * the first gives. */
bool tenant_suspend(struct engine *engine);
void tenant_resume(struct engine *engine, bool was_outside);

/* The first is for a handler that is about to run, and the second for the return from it. */
void tenant_note_signal(struct engine *engine, uintptr_t handler, int signal,
                        const ucontext_t *context);
void tenant_note_return(struct engine *engine, const ucontext_t *context);

/* The engine is no longer this thread's. In a forked child the second drops the parent's copy. */
void tenant_end(struct engine *engine);
void tenant_forget(struct engine *engine);

static inline bool tenant_has_sessions(const struct engine *engine)
{
    return thread_of(engine)->tenant && thread_of(engine)->tenant->sessions.first;
}

#endif
