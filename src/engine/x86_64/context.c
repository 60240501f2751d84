/* Wraps signal handlers, and turns a signal's context into the application's own and back. */
#include <string.h>

#include "engine/system.h"
#include "engine/x86_64/segments.h"
#include "util/text.h"

enum {
    KEPT_REGISTERS = REGISTER_BIT(R10) | REGISTER_BIT(R11),
    CALL_REGISTERS = KEPT_REGISTERS | REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(RDX) |
                     REGISTER_BIT(RSI) | REGISTER_BIT(RDI) | REGISTER_BIT(R8),
    SEARCH_REGISTERS =
        REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(RDX) | REGISTER_BIT(RSI),
};

/* The stretches of switch.S that belong to the application's flow. */
static const struct window {
    const char *start, *end;
    uint16_t spilled;
    bool keeps_registers; /* as translated code does */
    uint8_t transfer;     /* TRANSFER_NONE if the exit has the pc */
} windows[] = {
    {switch_jump_missed, switch_search_saved, REGISTER_BIT(RCX), true, TRANSFER_LOOKING},
    {switch_search_saved, switch_search_returning, SEARCH_REGISTERS, true, TRANSFER_LOOKING},
    {switch_search_returning, switch_not_found, 0, true, TRANSFER_RETURNING},
    {switch_not_found, switch_leave_by_check, REGISTER_BIT(RCX), true, TRANSFER_LOOKING},
    {switch_leave_by_check, switch_leave_by_exit, REGISTER_BIT(RCX), true, TRANSFER_NONE},
    {switch_leave_by_exit, switch_leave, 0, true, TRANSFER_NONE},
    {switch_leave, switch_leave_counting, 0, false, TRANSFER_NONE},
    {switch_leave_counting, switch_leave_kept, REGISTER_BIT(R11), false, TRANSFER_NONE},
    {switch_leave_kept, switch_leave_saved, KEPT_REGISTERS, false, TRANSFER_NONE},
    {switch_leave_saved, switch_leave_dispatching, CALL_REGISTERS, false, TRANSFER_NONE},
    {switch_enter_unblocked, switch_enter_end, CALL_REGISTERS, false, TRANSFER_NONE},
};

static const uint8_t context_index[REGISTERS] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

/* ---- Wrappers ---- */

uintptr_t signal_entry_handlers[TRAMPOLINE_COUNT];

uintptr_t arch_wrap_handler(uintptr_t handler)
{
    for (uintptr_t index = 0; index < TRAMPOLINE_COUNT; index++) {
        if (!signal_entry_handlers[index])
            signal_entry_handlers[index] = handler;
        if (signal_entry_handlers[index] == handler)
            return (uintptr_t)signal_trampolines + index * TRAMPOLINE_SIZE;
    }
    return handler;
}

uintptr_t arch_unwrap_handler(uintptr_t address)
{
    if (!address_between(address, signal_trampolines, signal_entry))
        return address;
    return signal_entry_handlers[(address - (uintptr_t)signal_trampolines) / TRAMPOLINE_SIZE];
}

/* ---- From translated code to the application's context ---- */

siginfo_t *arch_context_info(ucontext_t *context)
{
    return (siginfo_t *)((char *)context + SIGNAL_INFO_OFFSET);
}

uintptr_t arch_context_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

void arch_context_set_pc(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}

/* If `machine` stands in signal_entry.S for an earlier signal, moves it on to that signal's
 * handler, and returns the earlier signal's context. */
static ucontext_t *skip_to_handler(mcontext_t *machine)
{
    greg_t *registers = machine->gregs;
    uintptr_t address = (uintptr_t)registers[REG_RIP];
    greg_t earlier = registers[REG_RSP] + 8;
    machine->__reserved1[MARK_WORD] = 0;
    if (address_between(address, signal_entry_numbered, signal_entry_blocked))
        registers[REG_RDI] = registers[REG_R9];
    else if (!address_between(address, signal_trampolines, signal_entry_numbered) ||
             registers[REG_RDX] != earlier)
        return NULL;
    if (address >= (uintptr_t)signal_entry)
        address = (uintptr_t)signal_trampolines +
                  (uintptr_t)(uint32_t)registers[REG_R8] * TRAMPOLINE_SIZE;
    registers[REG_RIP] = (greg_t)arch_unwrap_handler(address);
    registers[REG_RAX] = registers[REG_R8] = 0; /* the second has OWN_CALL_MARK */
    registers[REG_RSI] = earlier + SIGNAL_INFO_OFFSET;
    registers[REG_RDX] = earlier;
    return (ucontext_t *)earlier;
}

ucontext_t *arch_context_unnest(ucontext_t *context, int *signal)
{
    for (ucontext_t *earlier; (earlier = skip_to_handler(&context->uc_mcontext)); context = earlier)
        *signal = (int)context->uc_mcontext.gregs[REG_RDI];
    return context;
}

uint32_t arch_context_exit(const struct cpu *cpu, const ucontext_t *context)
{
    return address_between(arch_context_pc(context), switch_leave_by_check, switch_leave_numbered)
               ? (uint32_t)context->uc_mcontext.gregs[REG_R11]
               : cpu->exit;
}

int arch_context_owed(const struct cpu *cpu, const ucontext_t *context)
{
    bool is_entering =
        address_between(arch_context_pc(context), switch_enter_unblocked, switch_enter_end);
    return is_entering ? ((const struct x86_cpu *)cpu)->owed : 0;
}

bool arch_context_finish_jump(struct cpu *cpu, ucontext_t *context,
                              const struct pc_map_entry *entry)
{
    greg_t *values = context->uc_mcontext.gregs;
    if (entry->transfer != TRANSFER_FOUND)
        return false;
    values[REG_RCX] = (greg_t)x86_cpu(cpu)->registers[RCX];
    values[REG_RIP] = values[context_index[SCRATCH]];
    return true;
}

/* Where the application stands, and which of its registers are elsewhere. */
struct standing {
    uintptr_t pc;
    register_set spilled;
    enum reg accumulator;
    enum transfer transfer;
};

/* As lahf and seto have saved them. */
static void restore_flags(greg_t *flags, uint32_t saved)
{
    enum { LOW_FLAGS = 0xd5, OVERFLOW_FLAG = 0x800 };
    *flags = (*flags & ~(greg_t)(LOW_FLAGS | OVERFLOW_FLAG)) | (saved >> 8 & LOW_FLAGS) |
             (saved & 1 ? OVERFLOW_FLAG : 0);
}

static bool find_standing_in_switch(const struct x86_cpu *cpu, greg_t *registers, uintptr_t exit_pc,
                                    struct standing *standing)
{
    uintptr_t address = (uintptr_t)registers[REG_RIP];
    if (address_between(address, switch_gate_jump, switch_gate_end)) {
        standing->pc = (uintptr_t)registers[REG_RDX];
        return true;
    }
    if (address_between(address, switch_search_flags_saved, switch_search_returning))
        restore_flags(&registers[REG_EFL], cpu->search_flags);
    for (const struct window *window = windows; window < windows + COUNT_OF(windows); window++) {
        if (!address_between(address, window->start, window->end))
            continue;
        register_set kept = window->keeps_registers ? cpu_kept_registers(cpu) : 0;
        *standing = (struct standing){exit_pc, window->spilled | kept,
                                      kept & REGISTER_BIT(ACCUMULATOR) ? ACCUMULATOR : NO_REGISTER,
                                      window->transfer};
        return true;
    }
    return false;
}

/* Puts the application's return address where a translated one is. Unchecked, because that is
 * outside the frames that a sanitizer knows. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void
finish_transfer(struct standing *standing, greg_t *registers)
{
    volatile greg_t *top = (volatile greg_t *)registers[REG_RSP];
    greg_t scratch = registers[context_index[SCRATCH]];
    if (standing->transfer == TRANSFER_CALLED || standing->transfer == TRANSFER_RETURNING)
        top[0] = scratch;
    else if (standing->transfer == TRANSFER_CALLED_INDIRECTLY)
        top[0] = registers[REG_RCX];
    else if (standing->transfer == TRANSFER_RETURNED)
        top[-1] = scratch;
    if (standing->transfer == TRANSFER_RETURNING)
        registers[REG_RSP] += (greg_t)sizeof *top;
    if (standing->transfer >= TRANSFER_LOOKING)
        standing->pc = (uintptr_t)scratch;
}

bool arch_context_recover(struct cpu *cpu, ucontext_t *context, const struct pc_map_entry *entry,
                          uintptr_t exit_pc, uint64_t registers[MAX_REGISTERS])
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    greg_t *values = context->uc_mcontext.gregs;
    uintptr_t address = arch_context_pc(context);
    struct standing standing = {address, 0, NO_REGISTER, TRANSFER_NONE};
    if (entry)
        standing = (struct standing){entry->pc, registers_spilled(entry),
                                     registers_accumulator(entry), entry->transfer};
    else if (address != x86->faulting_pc &&
             !find_standing_in_switch(x86, values, exit_pc, &standing))
        return false;
    finish_transfer(&standing, values);

    /* A system call leaves its end in %rcx, and is backed over if it is to restart. */
    uint64_t past = (uint64_t)values[REG_RCX] - address;
    if (entry && (past == 0 || past == SYSCALL_LENGTH))
        values[REG_RCX] = (greg_t)standing.pc + (greg_t)past;

    if (standing.transfer == TRANSFER_RCX_PARKED)
        values[REG_RCX] = values[context_index[SCRATCH]];
    if (standing.accumulator != NO_REGISTER)
        memcpy(x86->home, &values[context_index[standing.accumulator]], sizeof *x86->home);
    if (standing.spilled & RSI_HAS_GS_BASE)
        values[REG_RSI] = (greg_t)((uintptr_t)values[REG_RSI] - x86->gs_base);
    if (x86->writes_fs_base)
        cpu->thread_pointer = arch_thread_pointer();
    arch_context_set_pc(context, standing.pc);
    for (enum reg reg = 0; reg < REGISTERS; reg++) {
        greg_t *value = &values[context_index[reg]];
        if (standing.spilled & ~RSI_HAS_GS_BASE & REGISTER_BIT(reg))
            *value = (greg_t)x86->registers[reg];
        registers[reg] = (uint64_t)*value;
    }
    return true;
}

/* ---- Into a handler, and back ---- */

bool arch_context_is_stepping(const ucontext_t *context)
{
    enum { TRAP_FLAG = 0x100 };
    return context->uc_mcontext.gregs[REG_EFL] & TRAP_FLAG;
}

/* The processor lets one instruction run after the popf that starts it stepping. If the trap comes
 * before that, the one that ran was the engine's. */
static bool is_early_trap(int signal, const ucontext_t *context)
{
    enum { POPF = 0x9d };
    const uint8_t *before = (const uint8_t *)arch_context_pc(context) - 1;
    return signal == SIGTRAP && arch_context_is_stepping(context) &&
           system_can_read((const void *)((uintptr_t)before & -32UL)) && *before == POPF;
}

static void ignore_signal(void)
{
}

void arch_enter_handler(struct cpu *cpu, uintptr_t handler, int signal, ucontext_t *context)
{
    uint64_t *registers = x86_cpu(cpu)->registers;
    registers[RAX] = 0;
    registers[RDI] = (unsigned)signal;
    registers[RSI] = (uintptr_t)arch_context_info(context);
    registers[RDX] = (uintptr_t)context;
    cpu->is_blocked = cpu->is_dispatching = true;
    cpu->next_pc = is_early_trap(signal, context) ? (uintptr_t)ignore_signal : handler;
}

void arch_context_dispatch(struct cpu *cpu, ucontext_t *context)
{
    cpu->next_pc = arch_context_pc(context);
    cpu->exit = EXIT_COMPUTED;
    arch_context_set_pc(context, (uintptr_t)switch_leave);
}

ucontext_t *arch_sigreturn_context(struct cpu *cpu)
{
    return (ucontext_t *)x86_cpu(cpu)->registers[RSP];
}
