/* Decides where a thread goes when it leaves translated code. */
#ifndef ENGINE_RUNTIME_DISPATCH_H
#define ENGINE_RUNTIME_DISPATCH_H

#include "engine/arch.h"

/* The hook of struct cpu_hooks. It does not allocate. */
void dispatch(struct engine *engine);

#endif
