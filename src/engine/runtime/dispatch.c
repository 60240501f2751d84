#include "engine/runtime/dispatch.h"

#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/replay/sampling.h"
#include "engine/replay/words.h"
#include "engine/system.h"
#include "engine/translate/trace.h"

/* The way that the thread came, or NULL. A flush makes it that. */
static struct exit *exit_taken(const struct translator *translator)
{
    return code_cache_exit(&translator->cache, translator->cpu->exit);
}

static const char *resume_translated(struct engine *engine, struct dispatch dispatch)
{
    struct cpu *cpu = engine->cpu;
    struct translation translation;
    do {
        struct exit *exit = exit_taken(&engine->translator);
        translation =
            exit && dispatch.is_to_step
                ? trace_reach_step(&engine->translator, cpu->next_pc)
                : trace_reach(&engine->translator, cpu->next_pc, exit, dispatch.is_computed);
        instance_flush(engine, translation.flush);
    } while (!translation.code && !translation.failure);
    if (dispatch.owed != translation.owed)
        counts_add_instructions(&engine->replay, dispatch.owed - translation.owed);
    if (translation.failure == code_map_not_code)
        arch_resume_at_fault(cpu);
    else if (translation.failure)
        return translation.failure;
    else
        arch_resume_translated(cpu, translation.code, translation.owed);
    return NULL;
}

/* Flushes if the translations no longer suit the sessions, or the application's code. */
static void drop_stale_code(struct engine *engine, struct dispatch dispatch)
{
    struct translator *translator = &engine->translator;
    const struct engine_session *sessions = engine->sessions.first;
    const struct exit *exit = exit_taken(translator);
    bool is_module_gone = exit && exit->kind == EXIT_MODULE_GONE;
    if (words_marks_mislead(&engine->replay)
            ? tuning_distrust_marks(&engine->tuning, sessions)
            : (dispatch.log_was_full || dispatch.is_out_of_budget) &&
                  tuning_note_full_log(&engine->tuning, sessions))
        instance_retune(engine);
    if (is_module_gone)
        instance_flush(engine, FLUSH_CODE_AND_MAP);
    if (rseq_learn_armed(&translator->rseq))
        instance_flush(engine, FLUSH_CODE);
    instance_flush(engine, translator_check_for_changes(translator));
    translator_follow_rights(translator);
}

static void tend_marks(struct engine *engine)
{
    const struct replay *replay = &engine->replay;
    uint64_t misses = 0;
    for (int level = 1; level <= MODEL_CACHE_LEVELS; level++)
        misses += replay->totals[ENGINE_SERVED(ACCESS_FETCH, level)];
    mark_sites_tend(&engine->translator.mark_sites, engine->cpu, &engine->raw.code_marks, misses);
}

struct dispatch dispatch_begin(struct engine *engine)
{
    struct cpu *cpu = engine->cpu;
    const struct exit *exit = exit_taken(&engine->translator);
    struct dispatch dispatch = {.is_computed = !exit,
                                .owed = exit_owed(exit),
                                .log_was_full = log_is_full(&engine->replay)};
    if (exit)
        cpu->next_pc = exit_pc(exit);
    dispatch.is_at_call = exit && exit->kind == EXIT_SYSTEM_CALL;
    dispatch.is_asked = exit && exit->kind == EXIT_ASKED;
    rseq_disarm(&engine->translator.rseq, &engine->translator.cache);
    if (dispatch.log_was_full) {
        log_replay(&engine->replay);
        log_restart(&engine->replay);
        tend_marks(engine);
    }
    dispatch.is_out_of_budget = exit && exit->kind == EXIT_BUDGET;
    if (dispatch.is_out_of_budget)
        dispatch.is_to_step = sampling_renew(&engine->replay, exit->number);
    return dispatch;
}

struct call_outcome dispatch_run_call(struct engine *engine, call_handler *handler)
{
    struct cpu *cpu = engine->cpu;
    const struct exit *exit = exit_taken(&engine->translator);
    const struct system_call call = arch_call(cpu);
    uintptr_t pc = exit_pc(exit);
    counts_add_block(&engine->replay, exit->number);
    cpu->next_pc = pc + exit->amount;
    cpu->exit = EXIT_COMPUTED;
    struct call_outcome outcome = handler(engine, &call);
    if (outcome.obstacle)
        cpu->next_pc = pc;
    return outcome;
}

const char *dispatch_resume(struct engine *engine, struct dispatch dispatch)
{
    struct cpu *cpu = engine->cpu;
    /* The application may call a handler that it has learnt of while that was wrapped. */
    uintptr_t handler = arch_unwrap_handler(cpu->next_pc);
    if (handler != cpu->next_pc) {
        cpu->next_pc = handler;
        cpu->exit = EXIT_COMPUTED;
    }
    arch_tend_lookups(cpu);
    drop_stale_code(engine, dispatch);
    if (!dispatch.is_at_call || cpu->exit == EXIT_COMPUTED)
        return resume_translated(engine, dispatch);
    arch_resume_call(cpu, exit_branch(exit_taken(&engine->translator)).site);
    return NULL;
}

void dispatch_repeat_call(struct engine *engine)
{
    engine->cpu->exit = EXIT_COMPUTED;
}
