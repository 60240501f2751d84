/* Wraps signal handlers, and turns a signal's context into the application's own and back. */
#include "engine/system.h"
#include "engine/x86_64/registers.h"
#include "util/text.h"

enum {
    KEPT_REGISTERS = REGISTER_BIT(R10) | REGISTER_BIT(R11),
    CALL_REGISTERS = KEPT_REGISTERS | REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(RDX) |
                     REGISTER_BIT(RSI) | REGISTER_BIT(RDI),
};

/* The stretches of switch.S that belong to the application's flow. */
static const struct window {
    const char *start, *end;
    uint16_t spilled;
    bool keeps_registers; /* as translated code does */
    uint8_t pc_register;  /* NO_REGISTER if the exit has it */
} windows[] = {
    {switch_lookup_miss, switch_leave_logging, REGISTER_BIT(RCX), true, R11},
    {switch_leave_logging, switch_leave, 0, true, NO_REGISTER},
    {switch_leave, switch_leave_counting, 0, false, NO_REGISTER},
    {switch_leave_counting, switch_leave_kept, REGISTER_BIT(R11), false, NO_REGISTER},
    {switch_leave_kept, switch_leave_saved, KEPT_REGISTERS, false, NO_REGISTER},
    {switch_leave_saved, switch_leave_blocked, CALL_REGISTERS, false, NO_REGISTER},
    {switch_enter_unblocked, switch_enter_end, CALL_REGISTERS, false, NO_REGISTER},
    {switch_gate_jump, switch_gate_end, 0, false, RDX},
};

static const uint8_t context_index[REGISTERS] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

/* A context that stands in the library is marked in words that the kernel leaves alone. The mark
 * depends on the place, so it lapses if the handler sends the thread elsewhere. */
enum { MARK_WORD, INSIDE_WORD };

static uint64_t library_mark(const mcontext_t *machine)
{
    return 0x70617069c0de11b5U ^ (uint64_t)machine->gregs[REG_RIP] ^
           (uint64_t)machine->gregs[REG_RSP] << 16;
}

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
        address = (uintptr_t)signal_trampolines + (uintptr_t)registers[REG_R8] * TRAMPOLINE_SIZE;
    registers[REG_RIP] = (greg_t)arch_unwrap_handler(address);
    registers[REG_RAX] = 0;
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

/* Where the application stands, and which of its registers are elsewhere. */
struct standing {
    uintptr_t pc;
    register_set spilled;
    enum reg log_pointer;
};

static struct standing standing_in_code(const struct pc_map_entry *entry, const greg_t *registers)
{
    return (struct standing){entry->pc_is_in_register ? (uintptr_t)registers[context_index[SCRATCH]]
                                                      : entry->pc,
                             registers_spilled(entry), registers_log_pointer(entry)};
}

static bool find_standing_in_switch(const struct x86_cpu *cpu, const greg_t *registers,
                                    uintptr_t exit_pc, struct standing *standing)
{
    for (const struct window *window = windows; window < windows + COUNT_OF(windows); window++) {
        if (!address_between((uintptr_t)registers[REG_RIP], window->start, window->end))
            continue;
        register_set kept = window->keeps_registers ? cpu_kept_registers(cpu) : 0;
        *standing = (struct standing){
            window->pc_register == NO_REGISTER
                ? exit_pc
                : (uintptr_t)registers[context_index[window->pc_register]],
            window->spilled | kept, kept & REGISTER_BIT(LOG_POINTER) ? LOG_POINTER : NO_REGISTER};
        return true;
    }
    return false;
}

bool arch_context_recover(struct cpu *cpu, ucontext_t *context, const struct pc_map_entry *entry,
                          uintptr_t exit_pc, uint64_t registers[MAX_REGISTERS])
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    greg_t *values = context->uc_mcontext.gregs;
    uintptr_t address = arch_context_pc(context);
    struct standing standing = {address, 0, NO_REGISTER};
    if (entry)
        standing = standing_in_code(entry, values);
    else if (address != x86->faulting_pc &&
             !find_standing_in_switch(x86, values, exit_pc, &standing))
        return false;

    /* A system call leaves its end in %rcx, and is backed over if it is to restart. */
    uint64_t past = (uint64_t)values[REG_RCX] - address;
    if ((past == 0 || past == SYSCALL_LENGTH) && !address_in_library(address))
        values[REG_RCX] = (greg_t)standing.pc + (greg_t)past;

    if (standing.log_pointer != NO_REGISTER)
        cpu->log_next = (uint64_t *)values[context_index[standing.log_pointer]];
    arch_context_set_pc(context, standing.pc);
    for (enum reg reg = 0; reg < REGISTERS; reg++) {
        greg_t *value = &values[context_index[reg]];
        if (standing.spilled & REGISTER_BIT(reg))
            *value = (greg_t)x86->registers[reg];
        registers[reg] = (uint64_t)*value;
    }
    return true;
}

bool arch_context_note_gate(ucontext_t *context)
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

/* ---- Into a handler, and back ---- */

/* A program that steps itself would be trapped by the engine's instructions too. */
static bool is_stepping(const ucontext_t *context)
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
    return signal == SIGTRAP && is_stepping(context) &&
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
    cpu->next_pc = is_early_trap(signal, context) ? (uintptr_t)ignore_signal : handler;
}

void arch_context_resume(struct cpu *cpu, ucontext_t *context)
{
    mcontext_t *machine = &context->uc_mcontext;
    bool is_in_library = machine->__reserved1[MARK_WORD] == library_mark(machine);
    arch_gate.inside = is_in_library ? machine->__reserved1[INSIDE_WORD] : 0;
    machine->__reserved1[MARK_WORD] = 0;
    if (is_in_library || !arch_gate.active)
        return;
    cpu->next_pc = arch_context_pc(context);
    cpu->exit = EXIT_COMPUTED;
    arch_context_set_pc(context, (uintptr_t)switch_leave);
}

const char *arch_resume_sigreturn(struct cpu *cpu)
{
    ucontext_t *context = (ucontext_t *)x86_cpu(cpu)->registers[RSP];
    if (is_stepping(context))
        return "the program steps itself with the trap flag";
    arch_context_resume(cpu, context);
    cpu_resume_blocked(x86_cpu(cpu), switch_sigreturn);
    return NULL;
}
