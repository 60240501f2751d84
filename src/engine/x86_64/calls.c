/* The application's system calls on x86-64, and the engine's own. */
#include <asm/prctl.h>
#include <linux/sched.h>
#include <string.h>

#include "engine/system.h"
#include "engine/x86_64/cpu.h"

#ifndef SYS_clone3 /* Linux 5.3 */
#define SYS_clone3 435
#endif

const uint8_t arch_call_kinds[CALL_NUMBERS] = {
    [SYS_mmap] = CALL_MAP,
    [SYS_mremap] = CALL_REMAP,
    [SYS_munmap] = CALL_CHANGE_MEMORY,
    [SYS_mprotect] = CALL_CHANGE_MEMORY,
    [SYS_pkey_mprotect] = CALL_CHANGE_MEMORY,
    [SYS_rt_sigaction] = CALL_SIGACTION,
    [SYS_rt_sigreturn] = CALL_SIGRETURN,
    [SYS_rseq] = CALL_RSEQ,
    [SYS_fork] = CALL_FORK,
    [SYS_vfork] = CALL_VFORK,
    [SYS_clone] = CALL_CLONE,
    [SYS_clone3] = CALL_CLONE3,
    [SYS_execve] = CALL_EXEC,
    [SYS_execveat] = CALL_EXEC,
    [SYS_exit] = CALL_EXIT_THREAD,
    [SYS_exit_group] = CALL_EXIT_PROCESS,
    [SYS_arch_prctl] = CALL_OF_PROCESSOR,
};

long arch_system_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                      uint64_t f)
{
    register uint64_t r10 __asm__("r10") = d;
    register uint64_t r8 __asm__("r8") = e;
    register uint64_t r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

struct system_call arch_call(const struct cpu *cpu)
{
    const uint64_t *r = ((const struct x86_cpu *)cpu)->registers;
    return (struct system_call){(long)r[RAX], {r[RDI], r[RSI], r[RDX], r[R10], r[R8], r[R9]}};
}

bool arch_call_moves_thread_pointer(const struct system_call *call)
{
    return (int)call->arguments[0] == ARCH_SET_FS;
}

const char *arch_call_obstacle(const struct system_call *call)
{
    enum { ENABLE_SHADOW_STACK = 0x5001 };
    return (int)call->arguments[0] == ENABLE_SHADOW_STACK ? "the program asks for a shadow stack"
                                                          : NULL;
}

long arch_run_call(struct cpu *cpu, const struct system_call *call)
{
    int request = (int)call->arguments[0];
    uintptr_t value = call->arguments[1];
    /* The kernel judges the new base, and for that moment only C code runs. */
    long result = system_forward(call);
    if (result == 0 && request == ARCH_SET_GS)
        arch_attach(cpu);
    else if (result == 0 && request == ARCH_GET_GS)
        memcpy((void *)value, &x86_cpu(cpu)->gs_base, sizeof value);
    else if (result == 0 && request == ARCH_SET_FS)
        cpu->thread_pointer = value;
    return result;
}

long arch_call_result(const struct cpu *cpu)
{
    return (long)((const struct x86_cpu *)cpu)->registers[RAX];
}

void arch_set_call_result(struct cpu *cpu, long result)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    x86->registers[RAX] = (uint64_t)result;
    x86->registers[RCX] = cpu->next_pc;
    x86->registers[R11] = x86->flags;
}

/* What a new task takes from its parent. */
struct inheritance {
    uintptr_t next_pc, thread_pointer, gs_base;
    uint64_t signal_mask, flags, registers[REGISTERS];
    uint8_t vector_state[VECTOR_STATE_BYTES];
};

static void take_state(const struct x86_cpu *cpu, struct inheritance *state)
{
    state->next_pc = cpu->common.next_pc;
    state->thread_pointer = cpu->common.thread_pointer;
    state->gs_base = cpu->gs_base;
    state->signal_mask = cpu->common.signal_mask;
    state->flags = cpu->flags;
    memcpy(state->registers, cpu->registers, sizeof state->registers);
    memcpy(state->vector_state, cpu->vector_state, sizeof state->vector_state);
}

static void give_state(struct x86_cpu *cpu, const struct inheritance *state)
{
    cpu->common.next_pc = state->next_pc;
    cpu->common.thread_pointer = state->thread_pointer;
    cpu->gs_base = state->gs_base;
    cpu->common.signal_mask = state->signal_mask;
    cpu->flags = state->flags;
    memcpy(cpu->registers, state->registers, sizeof state->registers);
    memcpy(cpu->vector_state, state->vector_state, sizeof state->vector_state);
    cpu->common.exit = EXIT_COMPUTED;
    cpu->common.is_blocked = cpu->common.is_dispatching = true;
}

long arch_clone(struct cpu *cpu, const struct clone *clone, struct cpu *child)
{
    enum { FRAME_BYTES = sizeof(struct inheritance) + 1024 + SIGNAL_STACK_BYTES };
    struct x86_cpu *x86 = x86_cpu(cpu);
    struct inheritance state;
    void *stack_top = x86->stack_top;
    take_state(x86, &state);
    give_state(x86_cpu(child), &state);
    arch_set_call_result(child, 0);
    if (clone->stack)
        x86_cpu(child)->registers[RSP] = clone->stack;
    if (child == cpu && (clone->flags & CLONE_VM))
        x86->stack_top = (void *)(((uintptr_t)__builtin_frame_address(0) - FRAME_BYTES) & -64UL);
    bool is_loan = (clone->flags & (CLONE_VM | CLONE_VFORK)) == (CLONE_VM | CLONE_VFORK);
    if (is_loan)
        system_begin_loan();
    long result = switch_clone_into(clone->call, child);
    if (is_loan)
        system_end_loan();
    give_state(x86, &state);
    x86->stack_top = stack_top;
    return result;
}
