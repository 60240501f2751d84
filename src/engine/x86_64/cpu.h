/* A thread's processor state on x86-64. Translated code reaches it through %gs. */
#ifndef ENGINE_X86_64_CPU_H
#define ENGINE_X86_64_CPU_H

#include "engine/arch.h"
#include "engine/x86_64/assembler.h"
#include "engine/x86_64/decode_cache.h"
#include "engine/x86_64/switch.h"

/* Translated code keeps these for itself, and the application's values in their slots. */
#define SCRATCH     R11
#define LOG_POINTER R10 /* only if it logs */

enum { LOOKUP_ENTRIES = 1 << 16, SYSCALL_LENGTH = 2 };

struct x86_cpu {
    struct cpu common;
    struct x86_cpu *self;
    uint64_t registers[REGISTERS]; /* the application's; while it runs, the spill slots */
    uint64_t flags;
    const void *resume;
    uint64_t resume_r10;
    void *stack_top;
    const void *leave, *gate;
    uintptr_t faulting_pc; /* where there was no code, and the thread has been sent natively */
    bool logs;
    alignas(64) uint8_t vector_state[LOOKUP_AT - VECTOR_STATE_AT];
    const void *lookup[LOOKUP_ENTRIES]; /* landing pads, by the low 16 bits of their pc */
    alignas(4096) struct decode_cache decode_cache;
};

static inline struct x86_cpu *x86_cpu(struct cpu *cpu)
{
    return (struct x86_cpu *)cpu;
}

/* The registers that translated code keeps. */
static inline register_set cpu_kept_registers(const struct x86_cpu *cpu)
{
    return REGISTER_BIT(SCRATCH) | (cpu->logs ? REGISTER_BIT(LOG_POINTER) : 0);
}

/* How translated code addresses a field, or anything else in the same mapping. */
#define CPU_FIELD(field) address_of(FROM_CPU, NO_REGISTER, offsetof(struct x86_cpu, field))

static inline struct address cpu_address_of(const struct cpu *cpu, const void *in_mapping)
{
    return address_of(FROM_CPU, NO_REGISTER, (int64_t)((uintptr_t)in_mapping - (uintptr_t)cpu));
}

/* Has the thread resume at a routine of switch.S, with signals still blocked. */
void cpu_resume_blocked(struct x86_cpu *cpu, const void *routine);

#endif
