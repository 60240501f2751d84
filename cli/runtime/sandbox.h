/* The program's own limits on its system calls: seccomp, and syscall user dispatch. They hold for
 * its calls as they would natively, and not for the engine's. */
#ifndef RUNTIME_SANDBOX_H
#define RUNTIME_SANDBOX_H

#include "engine/runtime/system_calls.h"

/* For a prctl or a seccomp; NULL if the call has nothing to do with this. */
call_handler *sandbox_handler(const struct system_call *call);

/* What the kernel would do in place of the call at which the thread stands, or NULL. */
call_handler *sandbox_refusal(const struct engine *engine, const struct system_call *call);

/* Before the thread goes on natively: hands the kernel what the runtime has been enforcing. */
void sandbox_leave(struct engine *engine);

#endif
