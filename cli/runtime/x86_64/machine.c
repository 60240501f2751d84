#include "runtime/machine.h"

#include <asm/prctl.h>
#include <linux/audit.h>
#include <string.h>

#include "engine/system.h"
#include "engine/x86_64/cpu.h"

const struct machine_facts machine_facts = {
    .stack_top = 0x7ffffffff000,
    .program_base = 0x555555554000,
    .random_bits = 28,
    .heap_distance = 32 << 20,
    .own_region = 0x7e9000000000,
    .own_region_size = 0x4000000000,
    .audit_architecture = AUDIT_ARCH_X86_64,
    .call_length = SYSCALL_LENGTH,
};

const char machine_clock_symbol[] = "__vdso_clock_gettime";

_Noreturn void machine_dispatch(struct cpu *cpu);

void machine_start(struct cpu *cpu, uintptr_t pc, uintptr_t stack)
{
    enum { FIRST_FLAGS = 0x202, MXCSR_AT = 24 };
    const uint32_t first_mxcsr = 0x1f80;
    struct x86_cpu *x86 = x86_cpu(cpu);
    x86->registers[RSP] = stack;
    x86->flags = FIRST_FLAGS;
    memcpy(x86->vector_state + MXCSR_AT, &first_mxcsr, sizeof first_mxcsr);
    cpu->next_pc = pc;
    cpu->is_blocked = cpu->is_dispatching = true;
    arch_attach(cpu);
    machine_dispatch(cpu);
}

uintptr_t machine_stack_pointer(const struct cpu *cpu)
{
    return ((const struct x86_cpu *)cpu)->registers[RSP];
}

void machine_read_registers(const struct cpu *cpu, uint64_t *registers)
{
    static const uint8_t order[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP,
                                    R8,  R9,  R10, R11, R12, R13, R14, R15};
    for (size_t i = 0; i < sizeof order; i++)
        registers[i] = ((const struct x86_cpu *)cpu)->registers[order[i]];
    registers[sizeof order] = cpu->next_pc;
}

uintptr_t machine_context_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

struct cpu *machine_cpu(void)
{
    struct cpu *cpu;
    __asm__("mov %%gs:%c1, %0" : "=r"(cpu) : "i"(SELF_AT));
    return cpu;
}

const struct cpu *machine_attached(void)
{
    const struct cpu *base = NULL;
    system_call(SYS_arch_prctl, ARCH_GET_GS, (uintptr_t)&base, 0, 0);
    return base;
}

bool machine_is_signal_entry(uintptr_t address)
{
    return address_between(address, signal_trampolines, signal_entry_blocked);
}

void machine_refuse_call(struct cpu *cpu)
{
    arch_set_call_result(cpu, arch_call(cpu).number);
}
