/* Finds out whether native code has spoilt a region: by changing code that the thread had
 * translated, or by installing a handler, which would run uncounted. The engine cannot stop another
 * thread from doing either, so it fails the reads, and puts things right for what follows.
 *
 * An audit takes dozens of system calls. The last read of a run always has one, and other reads do
 * as long as audits take a small share of the time. All of this needs the engine's lock. */
#ifndef ENGINE_LIBRARY_AUDIT_H
#define ENGINE_LIBRARY_AUDIT_H

#include "engine/library/guest.h"

/* The thread's handlers and translations are known to be right. For that thread only. */
void audit_begin(struct engine *engine);

/* A signal is delivered at the end of a system call, or by an interruption. */
static inline bool audit_may_have_had_signal(const struct engine *engine)
{
    const struct audit *audit = &guest_of(engine)->audit;
    return engine != engine_thread.own || audit->has_called ||
           (audit->has_threads && rseq_was_interrupted(&engine->translator.rseq));
}

bool audit_can_be_paid_for(struct audit *audit);

/* Whether a read is to have an audit. */
static inline bool audit_is_due(struct engine *engine)
{
    struct audit *audit = &guest_of(engine)->audit;
    if (engine_thread.is_last_read)
        return true;
    if (!audit->reads_to_skip || audit_may_have_had_signal(engine))
        return audit_can_be_paid_for(audit);
    audit->reads_to_skip--;
    return false;
}

/* These two work from any thread, with signals blocked, and may leave the translator stale. A
 * series of them shares a flag, so that the kernel is asked for the handlers only once. */
void audit_run(struct engine *engine, bool *has_seen_handlers);
/* For a thread whose counts have not been wanted since the last audit. */
void audit_forgive(struct engine *engine, bool *has_seen_handlers);

/* A change that is made while the thread waits in the kernel does no harm, if it is found before
 * the thread goes on. So waits have two audits, from a share of the time of their own. The second
 * function is for every run of the dispatcher. */
void audit_before_wait(struct engine *engine);
void audit_after_wait(struct engine *engine);

/* Fails the sessions for what has been found by the way. */
static inline void audit_collect(struct engine *engine)
{
    struct originals *originals = &guest_of(engine)->originals;
    if (!originals->loss)
        return;
    sessions_lose(&engine->sessions, originals->loss);
    originals->loss = NULL;
}

#endif
