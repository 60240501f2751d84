/* The process's threads: their engines, their slots in the shared counts, and their list. */
#ifndef RUNTIME_THREADS_H
#define RUNTIME_THREADS_H

#include "runtime/process.h"

/* For the list. This lock comes before any engine's, and only its holder may have two of those. So
 * the first lets go of the caller's engine for a moment. */
void threads_lock(struct engine *engine);
void threads_unlock(void);

/* With the lock, unless there is no thread yet. Returns why it cannot, or NULL. */
const char *threads_create(struct cpu_hooks hooks, struct engine **created);

/* On the thread itself, before it runs any code. `slot` may be NO_SLOT, to take any. */
void threads_begin(struct engine *engine, int slot);

/* In the child of a fork, which has the lock and is the only thread. */
void threads_begin_process(struct engine *engine);

/* For the only thread of a process whose order has changed, before it takes a slot. */
void threads_follow_order(struct engine *engine);

/* From now on its slot's counts are the calling task's: the child of a vfork, or its parent again.
 */
void threads_renew_record(struct engine *engine);

/* With the lock, before an exit or an exec kills the process's other threads: replays their logs.
 * If they `are_ending` for sure, their slots may be freed. */
void threads_settle_others(struct engine *engine, bool are_ending);

/* Gives up the slot, and counts in the engine's own memory from now on. */
void threads_stop_counting(struct engine *engine);

/* After that, and before threads_begin: has it serve the process's present order. Returns why it
 * cannot, or NULL. */
const char *threads_count_again(struct engine *engine);

/* The sets in which a task that this thread starts will count. */
set_mask threads_sets_of_child(const struct engine *engine);

/* Around a vfork: the child gets a slot of its own, if it counts in other sets than its parent. The
 * first gives the parent's slot, for the second. */
int threads_lend_slot(struct engine *engine);
void threads_take_slot_back(struct engine *engine, int slot);

/* A second slot for a borrower, whose own its parent will take back. */
int threads_take_slot_for_exec(const struct engine *engine, const struct shared *shared);

/* With the lock. The engine is freed, or used again, once its thread `is_gone`. */
void threads_end(struct engine *engine);

/* False if the runtime is all that keeps the thread behaving as it should. */
bool threads_may_go_native(const struct engine *engine);

/* The thread is about to go on natively. Returns how much it is to unmap on its way, from its cpu
 * on.
 */
size_t threads_leave(struct engine *engine);

/* These three are for while no other thread is in the dispatcher. The last unmaps all of the
 * runtime's memory but its image. */
struct thread *threads_running(void);
void threads_drop_spares(void);
void threads_free_all(void);

/* With the lock. Calls `visit` with the lock of each engine. */
void threads_visit(struct engine *own, void (*visit)(struct engine *engine, void *context),
                   void *context);

/* For signal_entry, which asks the function only if the variable is set. */
extern _Atomic bool threads_some_are_native;
bool threads_caller_is_translated(void);

#endif
