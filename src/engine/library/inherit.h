/* Counts the threads and processes that descend from an inheriting session.
 *
 * Each descendant runs under an engine of its own, with an inherited session. A reader takes the
 * counts of those in its own memory from their engines. A child process counts in shared counts
 * (remote/family.h), and there all that it counts for is one run, the ancestor's. */
#ifndef ENGINE_LIBRARY_INHERIT_H
#define ENGINE_LIBRARY_INHERIT_H

#include "engine/library/guest.h"

/* ---- For the inheriting session ----
 * Its engine's lock must not be held. */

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
bool inherit_counts_thread(const struct engine *engine);

/* Whether a new thread would be counted. */
bool inherit_counts_children(const struct sessions *sessions);

/* Fails the reads of every session that would have counted the child. */
void inherit_lose_child(const struct sessions *sessions, const char *reason);

/* An engine, with its sessions, for a task that is about to be cloned into this memory; NULL if the
 * child is lost. The second is for its first steps, and the third for when it is not or no longer
 * there. */
struct engine *inherit_prepare_task(struct engine *engine);
void inherit_begin_task(struct engine *child);
void inherit_destroy_task(struct engine *engine, struct engine *child);

/* Where a new process of this thread's is to count. False if nowhere. The second takes note that
 * such a process may be in another PID namespace. */
bool inherit_find_shared(struct engine *engine, struct shared *shared);
void inherit_note_namespace(void);

/* Where this process counts for an ancestor, or NULL. */
const struct shared *inherit_ancestor(void);

/* Makes the application's call, with the result that the parent gets. The child enters the
 * dispatcher of its copy of the engine, which must call the second before it takes the lock. False
 * if the child is not to be counted. */
bool inherit_fork(struct engine *engine, const struct clone *clone, long *result);
void inherit_begin_process(struct engine *engine);

/* Ends the inherited sessions of this thread. */
void inherit_end_thread(struct engine *engine);

/* Before the process exits, or is replaced: gives an ancestor all that it is owed. */
void inherit_end_process(struct engine *engine);

/* Tells an ancestor of any loss, and stops counting for it once its run is over. */
void inherit_keep_up(struct engine *engine);

#endif
