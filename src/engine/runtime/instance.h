/* One thread's engine: its parts, its life, and the few steps that involve several parts.
 *
 * It belongs to that thread; another may touch it only while holding `lock`. Only runtime/ sees the
 * whole. Code that works on one part is given that part. */
#ifndef ENGINE_RUNTIME_INSTANCE_H
#define ENGINE_RUNTIME_INSTANCE_H

#include <stdatomic.h>

#include "engine/runtime/call_filter.h"
#include "engine/runtime/sessions.h"
#include "engine/runtime/tuning.h"
#include "engine/translate/translator.h"

enum { ENGINE_STACK_BYTES = 256 << 10 };

/* A clone that the thread has been sent to make, and has not come back from. */
struct pending_clone {
    bool is_pending;
    uint64_t signal_mask; /* the application's */
    struct engine *child; /* NULL if the new task is to run natively */
};

/* It follows its `cpu` in one mapping, most of which is never touched. */
struct engine {
    struct cpu *cpu;
    atomic_flag lock;
    int thread_id;     /* 0 until its thread has started */
    bool is_orphan;    /* its thread has released it */
    bool frees_itself; /* when its thread goes native: the library may never hear of that thread */
    int64_t caught_up_ns; /* when a start last looked at the handlers and the libraries */
    struct pending_clone clone;

    struct tuning tuning;
    struct sessions sessions;
    struct call_filter call_filter;
    struct replay replay;
    struct raw_data raw;
    struct translator translator;
    alignas(64) uint8_t stack[ENGINE_STACK_BYTES]; /* the dispatcher's */
};

struct engine_thread {
    struct engine *own;
    int own_signal; /* the one whose handler of the library's is running */
    struct engine_activity activity;
};

extern _Thread_local struct engine_thread engine_thread __attribute__((tls_model("initial-exec")));

/* Whether the calling thread's application code is to run translated, under this engine. */
static inline bool instance_is_active(const struct engine *engine)
{
    return engine && arch_gate.active == engine->cpu;
}

static inline enum replayer instance_replayer(const struct engine *engine)
{
    return engine == engine_thread.own ? BY_OWN_THREAD : BY_OTHER_THREAD;
}

/* Returns why it cannot, or NULL. */
const char *instance_create(struct cpu_hooks hooks, struct engine **created);
void instance_destroy(struct engine *engine);

/* For a caller that runs on its stack. Returns how much is left to unmap, from `cpu` on. */
size_t instance_destroy_parts(struct engine *engine);

/* Makes it the calling thread's own. */
void instance_bind(struct engine *engine);

/* Begin and end translation of the calling thread, but for attaching and detaching its `cpu`. The
 * first needs handlers_thread_entered to have been called, and both need signals blocked. */
void instance_activate(struct engine *engine);
void instance_deactivate(struct engine *engine);

/* The rest are only for while its thread is outside translated code. */

/* Throws translations away, keeping their counts. */
void instance_flush(struct engine *engine, enum flush flush);

/* Puts the tuning's choice into effect. May flush. */
void instance_retune(struct engine *engine);

/* May flush. Returns why it cannot, or NULL. */
const char *instance_add_session(struct engine *engine, struct engine_session *session);

#endif
