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

/* These need signals blocked, except for handlers_need_order and handlers_may_pile_up. */

/* These count the translated threads. The handlers are unwrapped when none is left. */
void handlers_thread_entered(void);
void handlers_thread_left(void);
void handlers_forget_after_fork(unsigned translated_threads);

/* Asks the kernel for every signal's handler. False if there are too many to wrap. */
bool handlers_wrap_all(void);
void handlers_wrap(int signal);

/* How often a handler has been found that the engine did not see installed, or the signs that there
 * has been one. */
unsigned handlers_unseen_changes(void);

/* Calls `install`, which installs a handler for the signal natively, and takes that as seen. */
void handlers_adopt(int signal, void (*install)(void));

/* Between these two, SIGSEGV and SIGBUS reach a wrapped handler, or else `stand_in`. The rest of
 * this module waits for the second, but for handlers_undo_delivery. */
void handlers_catch_faults(uintptr_t stand_in, uintptr_t restorer);
void handlers_release_faults(void);

/* For the stand-in, on any other thread. Once no faults are being caught, installs the default
 * action: in place of `stand_in`, or if that is 0 of any handler. */
void handlers_fall_to_default(int signal, uintptr_t stand_in);

/* Makes the application's rt_sigaction, which never sees a wrapper. The second is for the child of
 * a vfork, which has this memory but handlers of its own. */
long handlers_set_action(const struct system_call *call, bool *are_too_many);
long handlers_set_childs_action(const struct system_call *call, bool *are_too_many);

/* Those of these signals that have a handler, of the ones that the engine has seen installed. */
uint64_t handlers_installed(uint64_t signals);

/* Puts back a handler that its delivery has reset. False if that brought no siginfo. */
bool handlers_undo_delivery(int signal, uintptr_t handler);

/* Whether the application handles a real-time signal, whose instances must stay in order. */
bool handlers_need_order(void);

/* Whether a real-time signal has had a handler with SA_NODEFER. The kernel stacks a frame for every
 * queued instance of it before any handler runs, and the engine's stack has no room for that. */
bool handlers_may_pile_up(void);

/* Before the application's rt_sigaction. True if it is the first to install such a handler. */
bool handlers_foresee_piling(const struct system_call *call);

#endif
