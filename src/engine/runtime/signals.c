#include "engine/runtime/signals.h"

#include "engine/replay/counts.h"
#include "engine/runtime/critical.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"

/* A fault may name the instruction that caused it. */
static void correct_fault_address(int signal, ucontext_t *context, uintptr_t translated)
{
    siginfo_t *info = arch_context_info(context);
    bool names_instruction =
        signal == SIGILL || signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS;
    if (names_instruction && (uintptr_t)info->si_addr == translated)
        info->si_addr = (void *)arch_context_pc(context);
}

/* False if the thread was running natively where it should have been translated. */
static bool recover(const struct translator *translator, struct replay *replay, int signal,
                    ucontext_t *context)
{
    struct cpu *cpu = translator->cpu;
    context = arch_context_unnest(context, &signal);
    uintptr_t address = arch_context_pc(context);
    const struct pc_map_entry *entry = code_cache_entry_at(&translator->cache, address);
    uintptr_t exit_pc =
        cpu->exit == EXIT_COMPUTED ? cpu->next_pc : translator->cache.exits[cpu->exit].pc;
    uint64_t registers[MAX_REGISTERS];
    if (!arch_context_recover(cpu, context, entry, exit_pc, registers))
        return arch_context_note_gate(context);

    const struct rseq_section *section =
        rseq_section_at(&translator->rseq, arch_context_pc(context));
    if (section)
        arch_context_set_pc(context, section->abort);
    if (entry)
        counts_cut_short(replay, entry, registers);
    correct_fault_address(signal, context, address);
    return true;
}

static bool recover_or_lose(struct engine *engine, int signal, ucontext_t *context)
{
    system_lock(&engine->lock);
    bool is_recovered = recover(&engine->translator, &engine->replay, signal, context);
    if (!is_recovered)
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
    system_unlock(&engine->lock);
    return is_recovered;
}

static void run_library_handler(struct cpu *cpu, uintptr_t handler, int signal, ucontext_t *context,
                                uint64_t mask)
{
    arch_gate.inside = (uintptr_t)context;
    engine_thread.own_signal = signal;
    system_set_signal_mask(mask);
    ((void (*)(int, siginfo_t *, void *))handler)(signal, arch_context_info(context), context);
    system_set_signal_mask(ALL_SIGNALS);
    engine_thread.own_signal = 0;
    arch_context_resume(cpu, context);
}

enum arrival signals_arrived(uintptr_t handler, int signal, ucontext_t *context, uint64_t mask)
{
    struct cpu *cpu = arch_gate.active;

    /* The child of vfork runs natively, but shares its parent's thread variables. */
    bool is_own_thread = cpu->engine->thread_id == system_thread_id();
    if (is_own_thread && critical_postpone_signal(signal, handler, context))
        return ARRIVAL_HANDLED;
    if (!is_own_thread || !recover_or_lose(cpu->engine, signal, context)) {
        system_set_signal_mask(mask);
        return ARRIVAL_RUN_NATIVE;
    }
    if (address_in_library(handler)) {
        run_library_handler(cpu, handler, signal, context, mask);
        return ARRIVAL_HANDLED;
    }

    arch_gate.inside = 0;
    arch_enter_handler(cpu, handler, signal, context);
    cpu->exit = EXIT_COMPUTED;
    cpu->signal_mask = mask;
    return ARRIVAL_RUN_TRANSLATED;
}
