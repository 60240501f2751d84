/* Wraps the process's signal handlers while any thread is translated.
 *
 * A wrapped handler sees the application's own registers and addresses. The application's handlers
 * then run translated, so they are counted and cannot jump out of the engine; the library's run
 * natively. Only a handler's address is replaced: the kernel still applies its flags and mask. */
#ifndef ENGINE_RUNTIME_HANDLERS_H
#define ENGINE_RUNTIME_HANDLERS_H

#include "engine/arch.h"

/* Reasons for lost counts. */
#define HANDLERS_ESCAPED                                                                           \
    "the thread left translated code, by way of a signal handler that the engine did not run"
#define HANDLERS_TOO_MANY "the program has more signal handlers than the engine can follow"

/* glibc installs its handler for thread cancellation at a process's first pthread_cancel. If a
 * native thread makes that call, the handler is not wrapped: it cannot unwind a translated thread,
 * which then ends without its destructors and cleanup handlers. This has it installed now, if the
 * program has threads and frames that need unwinding. Not for a signal handler. */
void handlers_prepare_cancellation(void);

/* The rest need signals blocked, except for handlers_need_order. */

/* These count the translated threads. The handlers are unwrapped when none is left. */
void handlers_thread_entered(void);
void handlers_thread_left(void);
void handlers_forget_after_fork(unsigned translated_threads);

/* Asks the kernel for every signal's handler. False if there are too many to wrap. */
bool handlers_wrap_all(void);

/* Makes the application's rt_sigaction, which never sees a wrapper. */
long handlers_set_action(const struct system_call *call, bool *are_too_many);

/* Puts back a handler that its delivery has reset. False if that brought no siginfo. */
bool handlers_undo_delivery(int signal, uintptr_t handler);

/* Whether the application handles a real-time signal, whose instances must stay in order. */
bool handlers_need_order(void);

#endif
