/* Delivers a signal to a translated thread. Its handler gets the context that it would have had
 * natively, and the counts are made to agree with that. So no frame ever holds an address in
 * translated code, and the code cache can be flushed at any time. */
#ifndef ENGINE_RUNTIME_SIGNALS_H
#define ENGINE_RUNTIME_SIGNALS_H

#include "engine/arch.h"

/* The hook of struct cpu_hooks. */
enum arrival signals_arrived(uintptr_t handler, int signal, ucontext_t *context, uint64_t mask);

#endif
