#include "engine/x86_64/cpu.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <string.h>
#include <sys/auxv.h>

#include "engine/system.h"
#include "model/x86_64/cache_batch.h"

#define ASSERT_AT(type, field, offset)                                                             \
    _Static_assert(offsetof(struct type, field) == (offset), #field)
ASSERT_AT(x86_cpu, common.next_pc, NEXT_PC_AT);
ASSERT_AT(x86_cpu, common.signal_mask, SIGNAL_MASK_AT);
ASSERT_AT(x86_cpu, common.log_next, LOG_NEXT_AT);
ASSERT_AT(x86_cpu, common.exit, EXIT_AT);
ASSERT_AT(x86_cpu, common.engine, ENGINE_AT);
ASSERT_AT(x86_cpu, common.hooks.dispatch, DISPATCH_AT);
ASSERT_AT(x86_cpu, common.hooks.signal_arrived, SIGNAL_ARRIVED_AT);
ASSERT_AT(x86_cpu, self, SELF_AT);
ASSERT_AT(x86_cpu, registers, REGISTERS_AT);
ASSERT_AT(x86_cpu, flags, FLAGS_AT);
ASSERT_AT(x86_cpu, resume, RESUME_AT);
ASSERT_AT(x86_cpu, resume_r10, RESUME_R10_AT);
ASSERT_AT(x86_cpu, stack_top, STACK_TOP_AT);
ASSERT_AT(x86_cpu, leave, LEAVE_AT);
ASSERT_AT(x86_cpu, vector_state, VECTOR_STATE_AT);
ASSERT_AT(x86_cpu, lookup, LOOKUP_AT);
ASSERT_AT(gate_state, active, ACTIVE_AT);
ASSERT_AT(gate_state, inside, INSIDE_AT);
ASSERT_AT(native_start, signal_mask, START_MASK_AT);
ASSERT_AT(native_start, cpu, START_CPU_AT);
ASSERT_AT(native_start, unmap_size, START_UNMAP_SIZE_AT);
_Static_assert(COMPUTED == EXIT_COMPUTED && RUN_NATIVE == ARRIVAL_RUN_NATIVE &&
                   RUN_TRANSLATED == ARRIVAL_RUN_TRANSLATED,
               "the assembly has the same values");

/* No signal can find a thread at this address, which is not canonical. */
#define NO_FAULT ((uintptr_t)1 << 63)

/* An arena this close to some code can address all but the largest modules' data relative to RIP.
 */
enum { NEAR_DISTANCE = 1 << 30 };

const struct arch_facts arch_facts = {
    .cpu_size = sizeof(struct x86_cpu),
    .near_distance = NEAR_DISTANCE,
    .rseq_signature = 0x53053053,
};

_Thread_local struct gate_state arch_gate __attribute__((tls_model("initial-exec")));

/* ---- The processor ---- */

static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); /* does nothing without one */
    return pointer != 0;
}

const char *arch_unavailable(void)
{
    static _Atomic unsigned features; /* remembered, because cpuid is slow in a virtual machine */
    if (features == 0) {
        unsigned eax, ebx, ecx, edx;
        __cpuid(1, eax, ebx, ecx, edx);
        features = ecx;
    }
    if (!(features & bit_OSXSAVE))
        return "the engine needs a processor with XSAVE";
    return has_shadow_stack() ? "the engine cannot run a program that has a shadow stack" : NULL;
}

cache_replayer *arch_cache_replayer(void)
{
    return cache_batch_best_replayer();
}

/* Code in the lowest gigabyte needs no near arena, since an absolute address can stand in. */
bool arch_is_near(const uint8_t *arena, uintptr_t pc)
{
    uintptr_t address = (uintptr_t)arena;
    return pc < NEAR_DISTANCE || (address > pc ? address - pc : pc - address) < NEAR_DISTANCE;
}

uintptr_t arch_thread_pointer(void)
{
    uintptr_t base = 0;
    system_call(SYS_arch_prctl, ARCH_GET_FS, (uintptr_t)&base, 0, 0);
    return base;
}

/* ---- The state ---- */

void arch_cpu_create(struct cpu *cpu, void *stack_top)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    x86->self = x86;
    x86->stack_top = stack_top;
    x86->gate = switch_gate;
    x86->faulting_pc = NO_FAULT;
    for (size_t i = 0; i < LOOKUP_ENTRIES; i++)
        x86->lookup[i] = switch_lookup_miss;
    arch_set_logging(cpu, false);
}

void arch_set_logging(struct cpu *cpu, bool logs)
{
    x86_cpu(cpu)->logs = logs;
    x86_cpu(cpu)->leave = logs ? switch_leave_logging : switch_leave_counting;
}

void arch_forget_landing_pad(struct cpu *cpu, uintptr_t pc)
{
    x86_cpu(cpu)->lookup[(uint16_t)pc] = switch_lookup_miss;
}

const char *arch_decode(struct cpu *cpu, uintptr_t pc, uintptr_t limit,
                        struct instruction *instruction)
{
    return decode_cache_find(&x86_cpu(cpu)->decode_cache, pc, limit, instruction);
}

static bool gs_needs_kernel(void)
{
    return !(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE);
}

static const void *gs_base(void)
{
    const void *base = NULL;
    if (gs_needs_kernel())
        system_call(SYS_arch_prctl, ARCH_GET_GS, (uintptr_t)&base, 0, 0);
    else
        __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

static bool set_gs_base(const void *base)
{
    if (gs_needs_kernel())
        return system_call(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)base, 0, 0) == 0;
    __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    return true;
}

const char *arch_attach(struct cpu *cpu)
{
    const void *base = gs_base();
    if (base && base != cpu)
        return "the program uses the GS segment, which the engine needs";
    return set_gs_base(cpu) ? NULL : "the engine was not allowed to set the GS segment";
}

void arch_detach(struct cpu *cpu)
{
    if (gs_base() == cpu)
        set_gs_base(NULL);
}

/* ---- Going on from the dispatcher ---- */

static void resume_at(struct x86_cpu *cpu, const void *code)
{
    cpu->resume = code;
    cpu->resume_r10 = cpu->registers[R10];
    cpu->faulting_pc = NO_FAULT;
}

void cpu_resume_blocked(struct x86_cpu *cpu, const void *routine)
{
    cpu->common.signal_mask = ALL_SIGNALS;
    resume_at(cpu, routine);
}

void arch_resume_translated(struct cpu *cpu, const uint8_t *entry)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    resume_at(x86, entry);
    if (x86->logs)
        x86->resume_r10 = (uintptr_t)cpu->log_next;
}

void arch_resume_at_fault(struct cpu *cpu)
{
    resume_at(x86_cpu(cpu), (const void *)cpu->next_pc);
    x86_cpu(cpu)->faulting_pc = cpu->next_pc;
}

/* Unchecked, because this is below the frames that a sanitizer knows. */
__attribute__((no_sanitize("address", "undefined"))) static void
leave_start(uintptr_t stack, struct native_start start)
{
    volatile struct native_start *place = (struct native_start *)(stack - NATIVE_START_DEPTH);
    place->pc = start.pc;
    place->signal_mask = start.signal_mask;
    place->cpu = start.cpu;
    place->unmap_size = start.unmap_size;
}

void arch_resume_native(struct cpu *cpu, size_t unmap_size)
{
    leave_start(x86_cpu(cpu)->registers[RSP],
                (struct native_start){cpu->next_pc, cpu->signal_mask, cpu, unmap_size});
    cpu_resume_blocked(x86_cpu(cpu), switch_go_native);
}

void arch_resume_clone(struct cpu *cpu, uintptr_t stack, struct cpu *child)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    if (child) {
        memcpy(x86_cpu(child)->registers, x86->registers, sizeof x86->registers);
        x86_cpu(child)->flags = x86->flags;
        child->next_pc = cpu->next_pc;
        child->signal_mask = cpu->signal_mask;
        arch_set_call_result(child, 0);
    }
    leave_start(stack ? stack : x86->registers[RSP],
                (struct native_start){cpu->next_pc, cpu->signal_mask, child, 0});
    cpu_resume_blocked(x86, child ? switch_clone_translated : switch_clone);
}

/* ---- System calls ---- */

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

const char *arch_call_obstacle(const struct system_call *call)
{
    uint64_t request = call->arguments[0];
    return request == ARCH_SET_GS || request == ARCH_GET_GS || request == ARCH_SET_FS
               ? "the program uses the GS segment or moves its thread pointer"
               : NULL;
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
