/* Finds a task to do the tracing. A helper process is best: the caller gets no SIGCHLD, and no wait
 * of its own sees a stop. The calling thread serves if it is the tracer already, or if Yama allows
 * only an ancestor. */
#ifndef ENGINE_REMOTE_ATTACH_TRACER_H
#define ENGINE_REMOTE_ATTACH_TRACER_H

#include "engine/remote/attach/refusal.h"

/* It runs with every signal blocked, in the caller's memory. */
typedef void tracer_work(void *context, bool is_helper, struct refusal *refusal);

/* Both give false if there is a refusal. */
bool tracer_run(int pid, tracer_work *work, void *context, struct refusal *refusal);
bool tracer_run_in_helper(tracer_work *work, void *context, struct refusal *refusal);

#endif
