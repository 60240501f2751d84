/* The system calls by which a translated thread starts, replaces or ends a task. A child is
 * translated too if an inheriting session is to count it, and otherwise starts natively. */
#ifndef ENGINE_LIBRARY_CHILDREN_H
#define ENGINE_LIBRARY_CHILDREN_H

#include "engine/runtime/system_calls.h"

call_handler children_start, children_end_thread, children_end_process;

/* For a CALL_EXEC. It launches the program under the runtime, or leaves the call to translated
 * code.
 */
struct call_outcome children_exec(struct engine *engine, const struct system_call *call);

/* Before the task takes another user's identity. */
void children_admit_user(struct engine *engine, unsigned user);

/* The first thing in the dispatcher. It takes the engine's lock, and finishes whichever of these
 * calls the task comes from. */
void children_arrive(struct engine *engine);

#endif
