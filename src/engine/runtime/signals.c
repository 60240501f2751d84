#include "engine/runtime/signals.h"

#include "engine/replay/counts.h"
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

ucontext_t *signals_recover(struct engine *engine, int signal, ucontext_t *context)
{
    const struct translator *translator = &engine->translator;
    struct cpu *cpu = translator->cpu;
    context = arch_context_unnest(context, &signal);
    engine->interrupted = context;
    uintptr_t address = arch_context_pc(context);
    struct pc_map_entry entry;
    bool is_in_code = code_cache_find_standing(&translator->cache, address, &entry);
    if (is_in_code && arch_context_finish_jump(cpu, context, &entry))
        is_in_code = code_cache_find_standing(&translator->cache, arch_context_pc(context), &entry);
    if (!is_in_code) {
        const struct exit *exit =
            code_cache_exit(&translator->cache, arch_context_exit(cpu, context));
        entry = (struct pc_map_entry){.pc = exit ? exit_pc(exit) : cpu->next_pc,
                                      .block = NO_BLOCK,
                                      .steps_done =
                                          exit ? exit_owed(exit) : arch_context_owed(cpu, context)};
    }
    uint64_t registers[MAX_REGISTERS];
    if (!arch_context_recover(cpu, context, is_in_code ? &entry : NULL, entry.pc, registers))
        return context;

    const struct rseq_section *section =
        rseq_section_at(&translator->rseq, arch_context_pc(context));
    if (section)
        arch_context_set_pc(context, section->abort);
    counts_cut_short(&engine->replay, &entry, registers);
    correct_fault_address(signal, context, address);
    return NULL;
}

enum arrival signals_run_translated(struct cpu *cpu, uintptr_t handler, int signal,
                                    ucontext_t *context, uint64_t mask)
{
    arch_enter_handler(cpu, handler, signal, context);
    cpu->exit = EXIT_COMPUTED;
    cpu->signal_mask = mask;
    return ARRIVAL_RUN_TRANSLATED;
}
