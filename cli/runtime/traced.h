/* What a processor must supply so that a tracer can take threads into the runtime and out of it. It
 * also has the landmarks of remote/request.h, and calls requests_serve. */
#ifndef RUNTIME_TRACED_H
#define RUNTIME_TRACED_H

#include <sys/user.h>

#include "engine/arch.h"

void traced_to_context(const struct user_regs_struct *registers, ucontext_t *context);

/* For a thread that `cpu` has been attached to. Leaves what no context has. */
void traced_from_context(const struct cpu *cpu, const ucontext_t *context,
                         struct user_regs_struct *registers);

/* Turns the application's registers into those with which the thread comes to the dispatcher. A
 * call that the kernel would restart is backed over, and then this gives true. */
bool traced_enter(struct cpu *cpu, struct user_regs_struct *registers);

/* Whether the application stands before the call that was backed over in `interrupted`. */
bool traced_is_before_restart(const struct user_regs_struct *interrupted,
                              const ucontext_t *context);

/* Does to such a context what the kernel does when a handler with these flags is about to run. */
void traced_fail_call(const struct user_regs_struct *interrupted, uint64_t flags,
                      ucontext_t *context);

/* A handler's context may be the start of an earlier signal's handler. This gives the context and
 * the number of the signal that came first. */
ucontext_t *traced_first_context(ucontext_t *context, int *signal);

/* What arch_attach of the program's own libpapi would have been given; or any other value. */
const struct cpu *traced_inner_cpu(const struct cpu *cpu);
bool traced_is_cpu(const struct cpu *readable);

/* In the dispatcher: does what the code after a sequel's call would. */
void traced_end_sequel(struct cpu *cpu);

#endif
