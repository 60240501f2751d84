/* Counts the threads and processes that descend from an inheriting session.
 *
 * Each descendant runs under an engine of its own, with an inherited session. Each run of the
 * inheriting session has its inherited counts, in memory that forked children share. A descendant
 * adds to those when it ends. Until then a reader takes its counts from its engine, if that is in
 * the same process; if it is not, the read fails. */
#ifndef ENGINE_RUNTIME_INHERIT_H
#define ENGINE_RUNTIME_INHERIT_H

#include "engine/runtime/instance.h"

/* ---- For the inheriting session ----
 * Its engine's lock must not be held, except for inherit_end_run. */

/* Begins a run, in which the threads from earlier ones count too. Returns why it cannot, or NULL.
 */
const char *inherit_open(struct engine_session *session);
/* Adds the run's inherited counts to `totals`. Returns why some are missing, or NULL. */
const char *inherit_read(const struct engine_session *session, uint64_t totals[ENGINE_COUNTERS]);
void inherit_end_run(const struct engine_session *session);
void inherit_close(struct engine_session *session);

/* In a child that is not counted. */
void inherit_forget_after_fork(void);

/* ---- For the dispatcher ----
 * It holds the engine's lock. Those that are given the engine may let go of that for a moment. */

/* Whether the thread is being counted for an ancestor. */
bool inherit_counts_thread(const struct sessions *sessions);

/* Whether a child of the thread would be counted. */
bool inherit_counts_children(const struct sessions *sessions);

/* Fails the reads of every session that would have counted the child. */
void inherit_lose_child(const struct sessions *sessions, const char *reason);

/* An engine, with its sessions, for a thread that is about to be cloned; NULL if the child is lost.
 */
struct engine *inherit_prepare_thread(struct engine *engine);
/* For when the clone has failed. */
void inherit_cancel_thread(struct engine *engine, struct engine *child);

/* Makes the application's call, and returns its result. The child goes on under its copy of the
 * engine. */
long inherit_fork(struct engine *engine, const struct system_call *call);

/* Ends the inherited sessions of this thread; or, before the process exits, also all those that
 * count for another process. */
void inherit_end_thread(struct engine *engine);
void inherit_end_process(struct engine *engine);

/* Ends those of this thread if they count for another process, whose runs are over. */
void inherit_end_unwanted(struct engine *engine);

#endif
