#include "runtime/traced.h"

#include "engine/remote/x86_64/interruption.h"
#include "engine/system.h"
#include "engine/x86_64/cpu.h"

#define FOR_EACH_REGISTER(do)                                                                      \
    do                                                                                             \
    (rax, RAX), do(rcx, RCX), do(rdx, RDX), do(rbx, RBX), do(rsp, RSP), do(rbp, RBP),              \
        do(rsi, RSI), do(rdi, RDI), do(r8, R8), do(r9, R9), do(r10, R10), do(r11, R11),            \
        do(r12, R12), do(r13, R13), do(r14, R14), do(r15, R15), do(rip, RIP), do(eflags, EFL)

void traced_to_context(const struct user_regs_struct *registers, ucontext_t *context)
{
#define TO_CONTEXT(name, NAME) context->uc_mcontext.gregs[REG_##NAME] = (greg_t)registers->name
    FOR_EACH_REGISTER(TO_CONTEXT);
}

void traced_from_context(const struct cpu *cpu, const ucontext_t *context,
                         struct user_regs_struct *registers)
{
#define FROM_CONTEXT(name, NAME) registers->name = (uint64_t)context->uc_mcontext.gregs[REG_##NAME]
    FOR_EACH_REGISTER(FROM_CONTEXT);
    registers->gs_base = ((const struct x86_cpu *)cpu)->gs_base;
}

static bool back_over_call(struct user_regs_struct *registers)
{
    long result = (long)registers->rax;
    bool restarts = (long)registers->orig_rax >= 0 &&
                    (result == RESTART_IF_ASKED || result == RESTART_ALWAYS ||
                     result == RESTART_UNLESS_HANDLED || result == RESTART_BY_BLOCK);
    if (restarts) {
        registers->rip -= SYSCALL_LENGTH;
        registers->rax = result == RESTART_BY_BLOCK ? SYS_restart_syscall : registers->orig_rax;
    }
    registers->orig_rax = UINT64_MAX;
    return restarts;
}

bool traced_enter(struct cpu *cpu, struct user_regs_struct *registers)
{
    bool restarts = back_over_call(registers);
    x86_cpu(cpu)->gs_base = registers->gs_base;
    cpu->next_pc = registers->rip;
    cpu->exit = EXIT_COMPUTED;
    cpu->is_blocked = cpu->is_dispatching = false;
    registers->gs_base = (uintptr_t)cpu;
    registers->rip = (uintptr_t)switch_leave;
    return restarts;
}

bool traced_is_before_restart(const struct user_regs_struct *interrupted, const ucontext_t *context)
{
    struct user_regs_struct before = *interrupted;
    bool is_same = back_over_call(&before);
#define COMPARE(name, NAME)                                                                        \
    is_same &= REG_##NAME == REG_EFL || REG_##NAME == REG_RCX || REG_##NAME == REG_R11 ||          \
               before.name == (uint64_t)context->uc_mcontext.gregs[REG_##NAME]
    FOR_EACH_REGISTER(COMPARE);
    return is_same;
}

void traced_fail_call(const struct user_regs_struct *interrupted, uint64_t flags,
                      ucontext_t *context)
{
    long result = (long)interrupted->rax;
    if (result == RESTART_ALWAYS || (result == RESTART_IF_ASKED && (flags & SA_RESTART)))
        return;
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)interrupted->rip;
}

ucontext_t *traced_first_context(ucontext_t *context, int *signal)
{
    for (;;) {
        const greg_t *registers = context->uc_mcontext.gregs;
        if (registers[REG_RDX] != registers[REG_RSP] + (greg_t)sizeof(void *) ||
            registers[REG_RSI] != registers[REG_RDX] + SIGNAL_INFO_OFFSET || registers[REG_RAX])
            return context;
        *signal = (int)registers[REG_RDI];
        context = (ucontext_t *)registers[REG_RDX];
    }
}

const struct cpu *traced_inner_cpu(const struct cpu *cpu)
{
    return (const struct cpu *)((const struct x86_cpu *)cpu)->gs_base;
}

bool traced_is_cpu(const struct cpu *readable)
{
    return &((const struct x86_cpu *)readable)->self->common == readable;
}

void traced_end_sequel(struct cpu *cpu)
{
    uint64_t *registers = x86_cpu(cpu)->registers;
    const struct sequel_frame frame = *(const struct sequel_frame *)registers[RSP];
    if (frame.done)
        registers[RAX] = frame.done + ((long)registers[RAX] > 0 ? registers[RAX] : 0);
    registers[RDI] = frame.rdi;
    registers[RSI] = frame.rsi;
    registers[RDX] = frame.rdx;
    registers[R10] = frame.r10;
    registers[R8] = frame.r8;
    registers[R9] = frame.r9;
    registers[RSP] = frame.rsp;
    registers[RCX] = cpu->next_pc = frame.rip;
}
