/* A thread's processor state on x86-64. Translated code reaches it through %gs. */
#ifndef ENGINE_X86_64_CPU_H
#define ENGINE_X86_64_CPU_H

#include "engine/arch.h"
#include "engine/x86_64/assembler.h"
#include "engine/x86_64/decode.h"
#include "engine/x86_64/switch.h"

/* Translated code keeps these for itself, and the application's values in their slots. */
#define SCRATCH     R11
#define ACCUMULATOR R10 /* the end of the log, or a counter; only if there is one */

enum { SYSCALL_LENGTH = 2, LISTED_INDEXES = 4351 /* to the end of a page */ };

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
    uintptr_t gs_base;     /* the application's */
    uint64_t *home;        /* of ACCUMULATOR's value */
    const struct code_entry *entries;
    uint32_t entry_mask, lookup_mask;
    int64_t misses_left;   /* of the cache of targets, until it must grow */
    uint32_t search_flags; /* from lahf and seto */
    _Atomic bool lookups_are_stopped;
    bool saves_only_xmm;
    bool logs, accumulates;
    bool has_quick_loop; /* the instruction */
    bool writes_fs_base; /* some translated code does */
    int owed;            /* where it is resumed */
    const void *jump_missed, *return_missed, *leave_by_exit, *leave_by_check;
    uint64_t *own_totals;
    alignas(64) uint8_t vector_state[VECTOR_STATE_BYTES];
    uint64_t keys[LOOKUP_SLOTS];
    uint8_t skew[2048]; /* so that a key and its target do not share a set of L1 */
    const void *targets[LOOKUP_SLOTS];
    size_t index_count;
    uint8_t *indexes[LISTED_INDEXES]; /* the first instructions that take a pc's low bits */
};

static inline struct x86_cpu *x86_cpu(struct cpu *cpu)
{
    return (struct x86_cpu *)cpu;
}

/* Whether the kernel lets a program use rdgsbase and its kin. */
bool cpu_has_base_instructions(void);

/* The registers that translated code keeps. */
static inline register_set cpu_kept_registers(const struct x86_cpu *cpu)
{
    return REGISTER_BIT(SCRATCH) | (cpu->accumulates ? REGISTER_BIT(ACCUMULATOR) : 0);
}

/* How translated code addresses a field, or anything else in the same mapping. */
#define CPU_FIELD(field) address_of(FROM_CPU, NO_REGISTER, offsetof(struct x86_cpu, field))

static inline struct address cpu_address_of(const struct cpu *cpu, const void *in_mapping)
{
    return address_of(FROM_CPU, NO_REGISTER, (int64_t)((uintptr_t)in_mapping - (uintptr_t)cpu));
}

#endif
