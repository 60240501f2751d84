/* The application's exec. It needs signals blocked. */
#ifndef RUNTIME_PROGRAMS_H
#define RUNTIME_PROGRAMS_H

#include "engine/runtime/dispatch.h"

/* For a thread that stands at the call. It launches the new program under the runtime, or else
 * leaves the call to be made in translated code. */
void programs_exec(struct engine *engine, const struct system_call *call);

/* When the thread is next in the dispatcher, such a call has failed. */
void programs_undo_native_exec(struct engine *engine);

#endif
