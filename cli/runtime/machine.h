/* What a processor must supply to the runtime, beyond engine/arch.h. It also has machine_entry,
 * which calls start_program on a stack of its own, and the signal_entry of its wrapped handlers. */
#ifndef RUNTIME_MACHINE_H
#define RUNTIME_MACHINE_H

#include "engine/arch.h"

extern const struct machine_facts {
    uintptr_t stack_top;     /* where the kernel starts a stack, if addresses are not random */
    uintptr_t program_base;  /* and a position-independent program */
    unsigned random_bits;    /* of a page's number, otherwise */
    uintptr_t heap_distance; /* the most that lies between a program and its heap */
    /* Far from all that a program maps, and within what the sanitizers allow. */
    uintptr_t own_region, own_region_size;
    uint32_t audit_architecture;
    unsigned call_length; /* of the instruction for a system call */
} machine_facts;

/* In the vDSO. */
extern const char machine_clock_symbol[];

/* Enters the dispatcher, for a program that is to start at `pc`. Signals must be blocked. */
_Noreturn void machine_start(struct cpu *cpu, uintptr_t pc, uintptr_t stack);

/* Sets `*is_gone` and makes the call, with no use of the stack between them. */
_Noreturn void machine_exit(const struct system_call *call, _Atomic bool *is_gone);

uintptr_t machine_stack_pointer(const struct cpu *cpu);
uintptr_t machine_context_stack_pointer(const ucontext_t *context);

/* In the dispatcher: the general registers and `next_pc`, in DWARF's order. */
void machine_read_registers(const struct cpu *cpu, uint64_t *registers);

/* On a thread that is translated. */
struct cpu *machine_cpu(void);

/* What arch_attach has been given on this thread, if anything; otherwise any value. */
const struct cpu *machine_attached(void);

/* Whether the address is on the way into a wrapped handler. */
bool machine_is_signal_entry(uintptr_t address);

/* Leaves the registers as the kernel does when it refuses a call with SIGSYS. */
void machine_refuse_call(struct cpu *cpu);

#endif
