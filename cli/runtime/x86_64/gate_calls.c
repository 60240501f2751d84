#include "runtime/gate_calls.h"

#include "engine/x86_64/cpu.h"

void gate_calls_enter(struct cpu *cpu, uintptr_t gate)
{
    x86_cpu(cpu)->registers[R11] = cpu->next_pc;
    cpu->next_pc = gate;
    cpu->exit = EXIT_COMPUTED;
}

void gate_calls_return(struct cpu *cpu)
{
    uint64_t *stack_pointer = &x86_cpu(cpu)->registers[RSP];
    cpu->next_pc = *(const uint64_t *)*stack_pointer;
    *stack_pointer += sizeof(uint64_t);
}
