/* What the library keeps for a thread beside its engine, and how the thread begins and ceases to be
 * translated. */
#ifndef ENGINE_LIBRARY_GUEST_H
#define ENGINE_LIBRARY_GUEST_H

#include "engine/gate.h"
#include "engine/library/call_filter.h"
#include "engine/library/originals.h"
#include "engine/remote/exec.h"
#include "engine/remote/family.h"
#include "engine/runtime/instance.h"

/* A descendant's share in an inheriting session: see inherit.h. */
struct inherited_session {
    struct engine_session session;  /* its engine is NULL if this one is free */
    struct inherited_session *next; /* in the process */
    uint64_t at_start[ENGINE_COUNTERS];
};

/* See audit.h. */
struct audit {
    uint8_t has_called;       /* translated code has made a system call since the last one */
    bool has_threads;         /* as of then */
    unsigned unseen_handlers; /* handlers_unseen_changes, as last seen */
    unsigned reads_to_skip;
    int64_t paid_until_ns, waits_paid_until_ns;
    bool is_waiting;
};

/* An engine's `host`. */
struct guest {
    struct engine_activity *activity; /* its thread's */
    bool is_orphan;                   /* its thread has released it */
    bool frees_itself; /* when its thread goes native: the library may never hear of that thread */
    int64_t caught_up_ns;     /* when a start last looked at the handlers and the libraries */
    uint64_t code_generation; /* as last seen */

    /* The thread has been sent to start a native task, and has not come back. */
    bool is_cloning;
    uint64_t mask_before_clone;

    bool is_new_process; /* a forked child that is counted, until it has come to the dispatcher */
    bool is_borrower;    /* the child of a vfork, which has its parent's thread variables */
    bool is_at_work;     /* in the dispatcher, with the engine's lock */

    /* See arrival_choose_blocking. */
    bool has_postponed;
    bool knows_stack, has_used_alternate_stack; /* it has asked, since its start; and ever */

    /* During an exec. */
    struct exec_plan *exec_plan;
    const struct shared *exec_shared;
    struct exec_memory exec_memory;
    struct gap *exec_gap; /* of one that is left to the kernel */

    bool has_inherited; /* now or earlier */
    int slot;           /* in an ancestor's shared counts */
    struct inherited_session inherited[MAX_INHERITED];
    struct audit audit;
    struct originals originals;
    struct call_filter call_filter;
};

static inline struct guest *guest_of(const struct engine *engine)
{
    return engine->host;
}

struct engine_thread {
    struct engine *own;
    int own_signal; /* the one whose handler of the library's is running */
    bool is_last_read;
    struct engine_activity activity;
};

extern _Thread_local struct engine_thread engine_thread __attribute__((tls_model("initial-exec")));

/* Whether the calling thread's application code is to run translated, under this engine. */
static inline bool guest_is_active(const struct engine *engine)
{
    return engine && arch_gate.active == engine->cpu;
}

/* Returns why it cannot, or NULL. */
const char *guest_create(struct cpu_hooks hooks, struct engine **created);

void guest_destroy(struct engine *engine);

/* Makes it the calling thread's own. */
void guest_bind(struct engine *engine);

/* Begin and end translation of the calling thread, but for attaching and detaching its `cpu`. The
 * first needs handlers_thread_entered to have been called, and both need signals blocked. */
void guest_activate(struct engine *engine);
void guest_deactivate(struct engine *engine);

/* The application is about to unmap or protect these addresses. If they hold code that was taken
 * not to change, every thread hears of it through the second function. */
void guest_note_memory_change(struct engine *engine, uintptr_t start, size_t length);
void guest_check_for_changes(struct engine *engine);

#endif
