#include "engine/recover.h"

#include <signal.h>

#include "engine/code_cache.h"
#include "engine/counts.h"
#include "engine/signals.h"
#include "engine/switch.h"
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
    bool has_recipe_registers; /* as translated code does */
    uint8_t pc_register;       /* NO_REGISTER if the exit has it */
} windows[] = {
    {engine_lookup_miss, engine_leave_logging, REGISTER_BIT(RCX), true, R11},
    {engine_leave_logging, engine_leave, 0, true, NO_REGISTER},
    {engine_leave, engine_leave_counting, 0, false, NO_REGISTER},
    {engine_leave_counting, engine_leave_kept, REGISTER_BIT(R11), false, NO_REGISTER},
    {engine_leave_kept, engine_leave_saved, KEPT_REGISTERS, false, NO_REGISTER},
    {engine_leave_saved, engine_leave_blocked, CALL_REGISTERS, false, NO_REGISTER},
    {engine_enter_unblocked, engine_enter_end, CALL_REGISTERS, false, NO_REGISTER},
    {engine_gate_jump, engine_gate_end, 0, false, RDX},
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

/* Finds where the application stands, if the thread is in its flow. */
static bool find_point(const struct engine *engine, const mcontext_t *machine, struct point *point,
                       uintptr_t *pc)
{
    uintptr_t address = (uintptr_t)machine->gregs[REG_RIP];
    if (address == engine->faulting_pc) {
        *point = (struct point){.block = NO_BLOCK, .log_pointer = NO_REGISTER};
        *pc = address;
        return true;
    }
    const struct point *found = code_cache_point_at(engine, address);
    if (found) {
        *point = *found;
        *pc = found->pc_is_in_r11 ? (uintptr_t)machine->gregs[REG_R11] : found->pc;
        return true;
    }
    for (const struct window *window = windows; window < windows + COUNT_OF(windows); window++) {
        if (!address_between(address, window->start, window->end))
            continue;
        unsigned kept = window->has_recipe_registers ? recipe_registers(&engine->recipe) : 0;
        *point = (struct point){.spilled = window->spilled | kept,
                                .block = NO_BLOCK,
                                .log_pointer =
                                    kept & REGISTER_BIT(LOG_POINTER) ? LOG_POINTER : NO_REGISTER};
        if (window->pc_register != NO_REGISTER)
            *pc = (uintptr_t)machine->gregs[context_index[window->pc_register]];
        else
            *pc = engine->exit == EXIT_COMPUTED ? engine->next_pc : engine->exits[engine->exit].pc;
        return true;
    }
    return false;
}

static void apply_point(struct engine *engine, const struct point *point, uintptr_t pc,
                        mcontext_t *machine)
{
    /* A system call leaves its end in %rcx, and is backed over if it is to restart. */
    uint64_t past = (uint64_t)machine->gregs[REG_RCX] - (uint64_t)machine->gregs[REG_RIP];
    if ((past == 0 || past == SYSCALL_LENGTH) &&
        !address_in_library((uintptr_t)machine->gregs[REG_RIP]))
        machine->gregs[REG_RCX] = (greg_t)pc + (greg_t)past;

    if (point->log_pointer != NO_REGISTER)
        engine->log_next = (uint64_t *)machine->gregs[context_index[point->log_pointer]];
    uint64_t registers[REGISTERS];
    const struct section *section = sections_at(&engine->sections, pc);
    machine->gregs[REG_RIP] = (greg_t)(section ? section->abort : pc);
    for (enum reg reg = 0; reg < REGISTERS; reg++) {
        greg_t *value = &machine->gregs[context_index[reg]];
        if (point->spilled & REGISTER_BIT(reg))
            *value = (greg_t)engine->registers[reg];
        registers[reg] = (uint64_t)*value;
    }
    counts_cut_short(engine, point, registers);
}

/* If `machine` stands in signal_entry.S for an earlier signal, moves it on to that signal's
 * handler, and returns the earlier signal's context. */
static ucontext_t *skip_to_handler(mcontext_t *machine)
{
    greg_t *registers = machine->gregs;
    uintptr_t address = (uintptr_t)registers[REG_RIP];
    greg_t earlier = registers[REG_RSP] + 8;
    if (address_between(address, engine_signal_numbered, engine_signal_blocked))
        registers[REG_RDI] = registers[REG_R9];
    else if (!address_between(address, engine_trampolines, engine_signal_numbered) ||
             registers[REG_RDX] != earlier)
        return NULL;
    if (address >= (uintptr_t)engine_signal_entry)
        address = (uintptr_t)engine_trampolines + (uintptr_t)registers[REG_R8] * TRAMPOLINE_SIZE;
    registers[REG_RIP] = (greg_t)signals_unwrap(address);
    registers[REG_RAX] = 0;
    registers[REG_RSI] = earlier + SIGNAL_INFO_OFFSET;
    registers[REG_RDX] = earlier;
    machine->__reserved1[MARK_WORD] = 0;
    return (ucontext_t *)earlier;
}

/* A fault may name the instruction that caused it. */
static void correct_fault_address(int signal, ucontext_t *context, uintptr_t translated)
{
    siginfo_t *info = (siginfo_t *)((char *)context + SIGNAL_INFO_OFFSET);
    bool names_instruction =
        signal == SIGILL || signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS;
    if (names_instruction && (uintptr_t)info->si_addr == translated)
        info->si_addr = (void *)context->uc_mcontext.gregs[REG_RIP];
}

bool recover_context(struct engine *engine, int signal, ucontext_t *context)
{
    for (ucontext_t *earlier; (earlier = skip_to_handler(&context->uc_mcontext)); context = earlier)
        signal = (int)context->uc_mcontext.gregs[REG_RDI];

    mcontext_t *machine = &context->uc_mcontext;
    uintptr_t address = (uintptr_t)machine->gregs[REG_RIP];
    struct point point;
    uintptr_t pc;
    machine->__reserved1[MARK_WORD] = 0;
    if (find_point(engine, machine, &point, &pc)) {
        apply_point(engine, &point, pc, machine);
        correct_fault_address(signal, context, address);
        return true;
    }
    if (address_between(address, engine_gate_tail, engine_gate_jump))
        machine->gregs[REG_RIP] = (greg_t)engine_gate_tail;
    else if (!engine_thread.inside && !address_between(address, engine_gate, engine_gate_tail))
        return false;
    machine->__reserved1[MARK_WORD] = library_mark(machine);
    machine->__reserved1[INSIDE_WORD] = engine_thread.inside;
    return true;
}

void recover_resume(struct engine *engine, ucontext_t *context)
{
    mcontext_t *machine = &context->uc_mcontext;
    bool is_in_library = machine->__reserved1[MARK_WORD] == library_mark(machine);
    engine_thread.inside = is_in_library ? machine->__reserved1[INSIDE_WORD] : 0;
    machine->__reserved1[MARK_WORD] = 0;
    if (is_in_library || !engine_thread.active)
        return;
    engine->next_pc = (uintptr_t)machine->gregs[REG_RIP];
    engine->exit = EXIT_COMPUTED;
    machine->gregs[REG_RIP] = (greg_t)engine_leave;
}
