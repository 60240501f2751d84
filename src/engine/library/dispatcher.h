/* Decides where a thread of the library's goes when it leaves translated code. */
#ifndef ENGINE_LIBRARY_DISPATCHER_H
#define ENGINE_LIBRARY_DISPATCHER_H

#include "engine/arch.h"

/* The hook of struct cpu_hooks. It does not allocate. */
void dispatcher_run(struct engine *engine);

#endif
