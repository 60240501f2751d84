#include "engine/runtime/dispatch.h"

#include "engine/replay/log.h"
#include "engine/replay/words.h"
#include "engine/runtime/critical.h"
#include "engine/runtime/inherit.h"
#include "engine/runtime/system_calls.h"
#include "engine/system.h"
#include "engine/translate/trace.h"

/* The way that the thread came. A flush turns it into EXIT_COMPUTED. */
static const struct exit *exit_taken(const struct translator *translator)
{
    return &translator->cache.exits[translator->cpu->exit];
}

/* Lets the thread go on natively at next_pc. Its running sessions fail with `reason`. */
static void go_native(struct engine *engine, const char *reason)
{
    size_t unmap_size = 0;
    sessions_lose(&engine->sessions, reason);
    inherit_end_thread(engine);
    instance_deactivate(engine);
    if (engine->frees_itself && !engine->sessions.first) {
        engine_thread.own = NULL;
        unmap_size = instance_destroy_parts(engine);
    }
    arch_resume_native(engine->cpu, unmap_size);
}

/* The trace at `pc` that may run as it is, if there is one. */
static struct trace *find_trace(struct engine *engine, uintptr_t pc, bool *needs_landing_pad)
{
    struct translator *translator = &engine->translator;
    struct trace *trace = code_cache_find(&translator->cache, pc);
    const struct exit *exit = exit_taken(translator);
    enum flush flush = FLUSH_NOTHING;
    if (trace && exit->kind == EXIT_CODE_CHANGED && trace->first_block == exit->block) {
        *needs_landing_pad = trace->has_landing_pad;
        if (translator_reinstate(translator, trace, &flush))
            engine->cpu->exit = EXIT_COMPUTED; /* so that it is not linked to itself */
        else
            trace = NULL;
    }
    if (trace && *needs_landing_pad && !trace->has_landing_pad)
        flush = trace_add_landing_pad(translator, trace);
    instance_flush(engine, flush);
    return flush == FLUSH_NOTHING ? trace : NULL;
}

static void resume_translated(struct engine *engine, bool needs_landing_pad)
{
    struct cpu *cpu = engine->cpu;
    struct translation translation = {.trace =
                                          find_trace(engine, cpu->next_pc, &needs_landing_pad)};
    while (!translation.trace && !translation.failure) {
        translation = trace_translate(&engine->translator, cpu->next_pc, needs_landing_pad);
        instance_flush(engine, translation.flush);
    }
    if (translation.failure == code_map_not_code) {
        arch_resume_at_fault(cpu);
    } else if (translation.failure) {
        go_native(engine, translation.failure);
    } else {
        const struct exit *exit = exit_taken(&engine->translator);
        if (cpu->exit != EXIT_COMPUTED &&
            (exit->kind == EXIT_BRANCH || exit->kind == EXIT_CODE_CHANGED))
            code_cache_link(exit, translation.trace);
        arch_resume_translated(cpu, translation.trace->entry);
    }
}

/* Flushes if the translations no longer suit the sessions, or the application's code. */
static void drop_stale_code(struct engine *engine, bool log_was_full)
{
    struct translator *translator = &engine->translator;
    const struct engine_session *sessions = engine->sessions.first;
    bool is_module_gone = exit_taken(translator)->kind == EXIT_MODULE_GONE;
    if (words_marks_mislead(&engine->replay)
            ? tuning_distrust_marks(&engine->tuning, sessions)
            : log_was_full && tuning_note_full_log(&engine->tuning, sessions))
        instance_retune(engine);
    if (is_module_gone)
        instance_flush(engine, FLUSH_CODE_AND_MAP);
    if (rseq_learn_armed(&translator->rseq))
        instance_flush(engine, FLUSH_CODE);
    instance_flush(engine, translator_check_for_changes(translator));
}

static void choose_resume(struct engine *engine, bool log_was_full)
{
    struct cpu *cpu = engine->cpu;
    bool is_computed = cpu->exit == EXIT_COMPUTED;
    const struct exit *exit = exit_taken(&engine->translator);
    if (!is_computed)
        cpu->next_pc = exit->pc;
    system_calls_finish_clone(engine);
    inherit_end_unwanted(engine);

    struct call_outcome outcome = {0};
    if (!instance_is_active(engine) || !engine->sessions.first)
        outcome.obstacle = "the engine was stopped from outside the translated code";
    else if (exit->kind == EXIT_SYSTEM_CALL)
        outcome = system_calls_run(engine, exit);
    if (outcome.obstacle)
        go_native(engine, outcome.obstacle);
    if (outcome.obstacle || outcome.is_resumed)
        return;

    /* The application may call a handler that it has learnt of while that was wrapped. */
    uintptr_t handler = arch_unwrap_handler(cpu->next_pc);
    if (handler != cpu->next_pc) {
        cpu->next_pc = handler;
        cpu->exit = EXIT_COMPUTED;
    }
    drop_stale_code(engine, log_was_full);
    resume_translated(engine, is_computed);
}

void dispatch(struct engine *engine)
{
    int64_t start_ns = critical_start_clock();
    system_lock(&engine->lock);
    if (engine->thread_id == 0) { /* a new thread, which is inherited */
        instance_bind(engine);
        instance_activate(engine);
    }
    rseq_disarm(&engine->translator.rseq, &engine->translator.cache);
    bool was_full = log_is_full(&engine->replay);
    if (was_full) {
        log_replay(&engine->replay, BY_OWN_THREAD);
        log_restart(&engine->replay);
    }
    choose_resume(engine, was_full);
    engine->cpu->exit = EXIT_COMPUTED;
    system_unlock(&engine->lock);
    critical_stop_clock(start_ns);
}
