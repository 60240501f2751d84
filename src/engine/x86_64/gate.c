/* Carries a thread's place behind the gate through a signal handler. */
#include "engine/gate.h"

#include "engine/system.h"
#include "engine/x86_64/cpu.h"

_Static_assert(offsetof(struct gate_state, active) == ACTIVE_AT &&
                   offsetof(struct gate_state, inside) == INSIDE_AT &&
                   offsetof(struct gate_state, is_probing) == IS_PROBING_AT &&
                   offsetof(struct gate_state, is_served) == IS_SERVED_AT,
               "the assembly has the same offsets");

_Thread_local struct gate_state arch_gate __attribute__((tls_model("initial-exec")));

void arch_gate_connect(struct cpu *cpu)
{
    x86_cpu(cpu)->gate = switch_gate;
}

uintptr_t arch_gate_address(void)
{
    return (uintptr_t)switch_gate;
}

/* A context that stands in the library is marked in words that the kernel leaves alone. The mark
 * depends on the place, so it lapses if the handler sends the thread elsewhere. */
static uint64_t library_mark(const mcontext_t *machine)
{
    return 0x70617069c0de11b5U ^ (uint64_t)machine->gregs[REG_RIP] ^
           (uint64_t)machine->gregs[REG_RSP] << 16;
}

bool arch_gate_note_context(ucontext_t *context)
{
    mcontext_t *machine = &context->uc_mcontext;
    uintptr_t address = arch_context_pc(context);
    if (address_between(address, switch_gate_tail, switch_gate_jump))
        arch_context_set_pc(context, (uintptr_t)switch_gate_tail);
    else if (!arch_gate.inside && !address_between(address, switch_gate, switch_gate_tail))
        return false;
    machine->__reserved1[MARK_WORD] = library_mark(machine);
    machine->__reserved1[INSIDE_WORD] = arch_gate.inside;
    return true;
}

void arch_gate_resume_context(struct cpu *cpu, ucontext_t *context)
{
    mcontext_t *machine = &context->uc_mcontext;
    bool is_in_library = machine->__reserved1[MARK_WORD] == library_mark(machine);
    arch_gate.inside = is_in_library ? machine->__reserved1[INSIDE_WORD] : 0;
    machine->__reserved1[MARK_WORD] = 0;
    if (!is_in_library && arch_gate.active)
        arch_context_dispatch(cpu, context);
}

void arch_abandon_try(ucontext_t *context, uintptr_t way_out)
{
    context->uc_mcontext.gregs[REG_RSP] = (greg_t)way_out;
    arch_context_set_pc(context, (uintptr_t)switch_try_abandoned);
}

/* Unchecked, because the code may be gone. */
__attribute__((no_sanitize("address", "thread"))) uintptr_t arch_find_return(uintptr_t start,
                                                                             uintptr_t end)
{
    enum { RET = 0xc3 };
    while (start < end && *(const volatile uint8_t *)start != RET)
        start++;
    return start < end ? start : 0;
}
