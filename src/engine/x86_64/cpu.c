#include "engine/x86_64/cpu.h"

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
ASSERT_AT(x86_cpu, home, HOME_AT);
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
ASSERT_AT(x86_cpu, entries, ENTRIES_AT);
ASSERT_AT(x86_cpu, entry_mask, ENTRY_MASK_AT);
ASSERT_AT(x86_cpu, lookup_mask, LOOKUP_MASK_AT);
ASSERT_AT(x86_cpu, misses_left, MISSES_LEFT_AT);
ASSERT_AT(x86_cpu, search_flags, SEARCH_FLAGS_AT);
ASSERT_AT(x86_cpu, lookups_are_stopped, IS_STOPPED_AT);
ASSERT_AT(x86_cpu, saves_only_xmm, SAVES_XMM_AT);
_Static_assert(sizeof(struct x86_cpu) % SMALLEST_PAGE == 0, "the engine follows it");
ASSERT_AT(x86_cpu, keys, KEYS_AT);
ASSERT_AT(x86_cpu, targets, TARGETS_AT);
ASSERT_AT(x86_cpu, common.must_block, MUST_BLOCK_AT);
ASSERT_AT(x86_cpu, common.is_blocked, IS_BLOCKED_AT);
ASSERT_AT(x86_cpu, common.is_dispatching, IS_DISPATCHING_AT);
ASSERT_AT(native_start, gs_base, START_GS_BASE_AT);
ASSERT_AT(native_start, signal_mask, START_MASK_AT);
ASSERT_AT(native_start, cpu, START_CPU_AT);
ASSERT_AT(native_start, unmap_size, START_UNMAP_SIZE_AT);
_Static_assert(COMPUTED == EXIT_COMPUTED && RUN_NATIVE == ARRIVAL_RUN_NATIVE &&
                   RUN_TRANSLATED == ARRIVAL_RUN_TRANSLATED && OF_INDIRECT == ENTRY_OF_INDIRECT &&
                   OF_RETURN == ENTRY_OF_RETURN,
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
    .stack_register = RSP,
};

/* ---- The processor ---- */

static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); /* does nothing without one */
    return pointer != 0;
}

/* The first leaf's EAX, and above it ECX. It is remembered, because cpuid is slow in a virtual
 * machine. */
static uint64_t identity(void)
{
    static _Atomic uint64_t known;
    if (known == 0) {
        unsigned eax, ebx, ecx, edx;
        __cpuid(1, eax, ebx, ecx, edx);
        known = (uint64_t)ecx << 32 | eax;
    }
    return known;
}

/* AMD's families from Bulldozer on. Intel's processors take several cycles for `loop`. */
static bool has_quick_loop(void)
{
    unsigned family = (identity() >> 8 & 0xf) + (identity() >> 20 & 0xff);
    return family >= 0x15;
}

const char *arch_unavailable(void)
{
    if (!(identity() >> 32 & bit_OSXSAVE))
        return "the engine needs a processor with XSAVE";
    return has_shadow_stack() ? "the engine cannot run a program that has a shadow stack" : NULL;
}

static bool has_protection_keys(void)
{
    static _Atomic int answer; /* 1 or -1 once it is known */
    unsigned eax, ebx, ecx, edx;
    if (!answer)
        answer = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ecx & bit_OSPKE) ? 1 : -1;
    return answer > 0;
}

/* Two bits for each key. The lower forbids any access. */
static uint32_t own_rights(void)
{
    uint32_t rights;
    __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    return rights;
}

uint32_t arch_forbidden_keys(void)
{
    return has_protection_keys() ? own_rights() & 0x55555555 : 0;
}

bool arch_changes_rights(const struct instruction *instruction)
{
    static const uint8_t wrpkru[] = {0x0f, 0x01, 0xef};
    return instruction->flow == FLOW_OPAQUE && instruction->length >= sizeof wrpkru &&
           memcmp(instruction->bytes + instruction->length - sizeof wrpkru, wrpkru,
                  sizeof wrpkru) == 0;
}

/* The kernel reads for a thread with that thread's rights. */
static bool can_read_with_rights(uintptr_t page, uint32_t rights)
{
    uint32_t own = own_rights();
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
    bool can_read = system_can_read((const void *)page);
    __asm__ volatile("wrpkru" : : "a"(own), "c"(0), "d"(0) : "memory");
    return can_read;
}

bool arch_has_protection_key(uintptr_t address)
{
    enum { ALL_KEYS = 0, ONLY_DEFAULT_KEY = 0x55555554 };
    uintptr_t page = address & -(uintptr_t)SMALLEST_PAGE;
    return has_protection_keys() && !can_read_with_rights(page, ONLY_DEFAULT_KEY) &&
           can_read_with_rights(page, ALL_KEYS);
}

word_sifter *arch_word_sifter(void)
{
    return cache_batch_best_sifter();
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

bool arch_can_link(const struct arena *arena, const uint8_t *code)
{
    return asm_can_reach(arena->start, (uintptr_t)code) &&
           asm_can_reach(arena->end, (uintptr_t)code);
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
    x86->stack_top = (char *)stack_top - SIGNAL_STACK_BYTES;
    x86->faulting_pc = NO_FAULT;
    x86->has_quick_loop = has_quick_loop();
    x86->jump_missed = switch_jump_missed;
    x86->return_missed = switch_return_missed;
    x86->leave_by_exit = switch_leave_by_exit;
    x86->leave_by_check = switch_leave_by_check;
    arch_reset_lookups(cpu);
    arch_set_instrumentation(cpu, false, NULL, NULL);
}

void arch_note_plain_dispatcher(struct cpu *cpu)
{
#ifdef __AVX__
    (void)cpu;
#else
    x86_cpu(cpu)->saves_only_xmm = true;
#endif
}

void arch_set_instrumentation(struct cpu *cpu, bool logs, uint64_t *held, uint64_t *totals)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    x86->logs = logs;
    x86->own_totals = totals;
    x86->saves_only_xmm &= !logs;
    x86->accumulates = logs || held;
    x86->home = held && !logs ? held : (uint64_t *)&cpu->log_next;
    x86->leave = x86->accumulates ? switch_leave_accumulating : switch_leave_counting;
}

uint64_t arch_register(const struct cpu *cpu, unsigned reg)
{
    return ((const struct x86_cpu *)cpu)->registers[reg];
}

bool cpu_has_base_instructions(void)
{
    enum { FSGSBASE = 1 << 1 }; /* older headers lack HWCAP2_FSGSBASE, or cannot expand it */
    return getauxval(AT_HWCAP2) & FSGSBASE;
}

static const void *gs_base(void)
{
    const void *base = NULL;
    if (!cpu_has_base_instructions())
        system_call(SYS_arch_prctl, ARCH_GET_GS, (uintptr_t)&base, 0, 0);
    else
        __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

static bool set_gs_base(const void *base)
{
    if (!cpu_has_base_instructions())
        return system_call(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)base, 0, 0) == 0;
    __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    return true;
}

const char *arch_attach(struct cpu *cpu)
{
    const void *base = gs_base();
    if (base != cpu)
        x86_cpu(cpu)->gs_base = (uintptr_t)base;
    return set_gs_base(cpu) ? NULL : "the engine was not allowed to set the GS segment";
}

void arch_detach(struct cpu *cpu)
{
    if (gs_base() == cpu)
        set_gs_base((const void *)x86_cpu(cpu)->gs_base);
}

/* ---- Going on from the dispatcher ---- */

static void resume_at(struct x86_cpu *cpu, const void *code)
{
    cpu->resume = code;
    cpu->resume_r10 = cpu->registers[R10];
    cpu->faulting_pc = NO_FAULT;
    cpu->owed = 0;
}

/* At a routine of switch.S, with signals still blocked. */
static void resume_blocked(struct x86_cpu *cpu, const void *routine)
{
    cpu->common.is_blocked = false;
    resume_at(cpu, routine);
}

void arch_resume_translated(struct cpu *cpu, const uint8_t *entry, int owed)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    resume_at(x86, entry);
    x86->owed = owed;
    if (x86->accumulates)
        memcpy(&x86->resume_r10, x86->home, sizeof *x86->home);
}

void arch_resume_call(struct cpu *cpu, const uint8_t *site)
{
    arch_resume_translated(cpu, site + sizeof(int32_t), 0);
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
    place->gs_base = start.gs_base;
}

void arch_resume_native(struct cpu *cpu, size_t unmap_size)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    leave_start(x86->registers[RSP], (struct native_start){cpu->next_pc, cpu->signal_mask, cpu,
                                                           unmap_size, x86->gs_base});
    resume_blocked(x86, switch_go_native);
}

void arch_resume_clone(struct cpu *cpu, uintptr_t stack)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    leave_start(stack ? stack : x86->registers[RSP],
                (struct native_start){cpu->next_pc, cpu->signal_mask, NULL, 0, x86->gs_base});
    resume_blocked(x86, switch_clone);
}

void arch_resume_sigreturn(struct cpu *cpu)
{
    resume_blocked(x86_cpu(cpu), switch_sigreturn);
}
