/* Delivers a signal to a translated thread. Its handler gets the context that it would have had
 * natively, and the counts are made to agree with that. So no frame ever holds an address in
 * translated code, and the code cache can be flushed at any time. */
#ifndef ENGINE_RUNTIME_SIGNALS_H
#define ENGINE_RUNTIME_SIGNALS_H

#include "engine/runtime/instance.h"

/* Needs the engine's lock. Returns NULL, or else the context in which the thread was running
 * natively. */
ucontext_t *signals_recover(struct engine *engine, int signal, ucontext_t *context);

/* Takes the arguments of the hook `signal_arrived`, and gives its result. */
enum arrival signals_run_translated(struct cpu *cpu, uintptr_t handler, int signal,
                                    ucontext_t *context, uint64_t mask);

#endif
