/* Decides what becomes of a signal on a thread that the library translates. */
#ifndef ENGINE_LIBRARY_ARRIVAL_H
#define ENGINE_LIBRARY_ARRIVAL_H

#include "engine/arch.h"

/* The hook of struct cpu_hooks. */
enum arrival arrival_of_signal(uintptr_t handler, int signal, ucontext_t *context, uint64_t mask);

/* Whether the thread's next visit to the dispatcher is to block signals, or else postpone them. The
 * kernel gives a process's signals to its first thread, unless that blocks them or another thread
 * unblocks them, and programs such as Python rely on it. So it blocks only where it must. */
void arrival_choose_blocking(struct engine *engine);

#endif
