/* Wraps the process's signal handlers while any thread is translated.
 *
 * A wrapped handler sees the application's own registers and addresses. The application's handlers
 * then run translated, so they are counted and cannot jump out of the engine; the library's run
 * natively. Only a handler's address is replaced: the kernel still applies its flags and mask. */
#ifndef ENGINE_SIGNALS_H
#define ENGINE_SIGNALS_H

#include <ucontext.h>

#include "engine/state.h"

#define SIGNALS_ESCAPED                                                                            \
    "the thread left translated code, by way of a signal handler that the engine did not run"

/* No handler may run during the next four. The first two count translated threads. */
void signals_thread_entered(void);
void signals_thread_left(void);
/* False if there are more distinct handlers than can be wrapped. */
bool signals_wrap_all(void);
void signals_forget_after_fork(unsigned translated_threads);

/* Whether the application handles a signal that is queued. */
bool signals_have_order(void);

/* The handler that a wrapper's address stands for; any other address as it is. */
uintptr_t signals_unwrap(uintptr_t address);

/* rt_sigaction for the application, which never sees a wrapper. */
long signals_set_action(struct engine *engine, int signal, uintptr_t action, uintptr_t old_action,
                        size_t mask_size);

/* Called by signal_entry.S with signals blocked; `mask` is the handler's. Returns an ARRIVAL_. */
int signals_arrived(unsigned index, int signal, ucontext_t *context, uint64_t mask);

#endif
