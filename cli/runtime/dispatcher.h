/* Decides where a thread goes when it leaves translated code, which it does at every system call.
 */
#ifndef RUNTIME_DISPATCHER_H
#define RUNTIME_DISPATCHER_H

#include "engine/arch.h"

/* The hook of struct cpu_hooks. */
void dispatcher_run(struct engine *engine);

#endif
