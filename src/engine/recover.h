/* Turns the context of a signal into the application's own, and back. Signals must be blocked. */
#ifndef ENGINE_RECOVER_H
#define ENGINE_RECOVER_H

#include <ucontext.h>

#include "engine/state.h"

/* Rewrites `context` as it would be had the thread run natively, and makes the counts agree with
 * it. False if the thread was running natively where it should have been translated. */
bool recover_context(struct engine *engine, int signal, ucontext_t *context);

/* A program that steps itself would be trapped by the engine's instructions too. */
static inline bool recover_is_stepping(const ucontext_t *context)
{
    enum { TRAP_FLAG = 0x100 };
    return context->uc_mcontext.gregs[REG_EFL] & TRAP_FLAG;
}

/* Rewrites a context of the application's so that returning to it continues the translation. */
void recover_resume(struct engine *engine, ucontext_t *context);

#endif
