/* The threads and processes that descend from a tenant's inheriting sessions.
 *
 * A thread gets a session in a tenant of its own. A process counts in its family's shared counts
 * (engine/remote/family.h), which pass to the runtime's own reader when the run ends. All of this
 * needs the lock of the threads, and that of `own`, the caller's engine. */
#ifndef RUNTIME_HEIRS_H
#define RUNTIME_HEIRS_H

#include "runtime/tenant.h"

/* As their namesakes in engine/library/inherit.h. */
const char *heirs_open(struct engine *own, struct engine_session *session);
const char *heirs_read(struct engine *own, const struct engine_session *session,
                       uint64_t totals[ENGINE_COUNTERS]);
void heirs_end_run(const struct engine_session *session);
void heirs_close(struct engine *own, struct engine_session *session);

/* For a thread that is about to be made, and for one that ends. */
void heirs_add_thread(struct engine *own, struct engine *child, const struct clone *clone);
void heirs_end_thread(struct engine *own);

/* For a thread that is about to go on natively. It takes the lock of the threads itself. */
void heirs_leave(struct engine *own, const char *obstacle);

/* Where a new process of this thread's is to count. */
struct shared heirs_find_shared(struct engine *own);

/* Around the time in which the child of a vfork has the engine. That counts only for the sessions
 * that inherit. These two take the lock of the threads themselves. */
struct loan {
    uint64_t totals[ENGINE_COUNTERS];
    struct whereabouts whereabouts;
};

void heirs_begin_loan(struct engine *own, struct loan *loan);
void heirs_end_loan(struct engine *own, const struct loan *loan);

/* In a forked child, which is to count in `shared`. True if that has another order. */
bool heirs_begin_process(struct engine *own, const struct shared *shared);

/* Before the process exits or is replaced. */
void heirs_end_process(void);

#endif
