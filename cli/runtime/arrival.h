/* Signals under the runtime. The dispatcher does not block them, since that takes two system calls.
 * One that interrupts it is sent back to the kernel, and all are blocked until the thread resumes.
 */
#ifndef RUNTIME_ARRIVAL_H
#define RUNTIME_ARRIVAL_H

#include "engine/runtime/system_calls.h"
#include "runtime/process.h"

/* The hook of struct cpu_hooks. */
enum arrival arrival_of_signal(uintptr_t handler, int signal, ucontext_t *context, uint64_t mask);

/* As arch_context_dispatch, for a return from a handler. */
void arrival_return(struct cpu *cpu, ucontext_t *context);

/* Before the thread resumes: sets whether its next run of the dispatcher must block them after all.
 */
void arrival_choose_blocking(struct engine *engine);

/* The application's rt_sigaction, which may change that choice for every thread. */
call_handler arrival_set_action;

/* In the dispatcher, before a system call that no signal may interrupt. False if one has already,
 * and must be handled first. */
bool arrival_block_signals(struct engine *engine);

/* Has the kernel send the signal to the thread as it resumes, as if for a fault. */
void arrival_force_signal(struct engine *engine, const siginfo_t *info);

#endif
