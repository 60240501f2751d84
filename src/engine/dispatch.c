#include "engine/dispatch.h"

#include "engine/code_cache.h"
#include "engine/heirs.h"
#include "engine/lifetime.h"
#include "engine/log.h"
#include "engine/restartable.h"
#include "engine/signals.h"
#include "engine/standby.h"
#include "engine/system.h"
#include "engine/system_calls.h"
#include "engine/translate.h"
#include "engine/uses.h"
#include "engine/visit.h"

ASSERT_AT(native_start, signal_mask, START_MASK_AT);
ASSERT_AT(native_start, engine, START_ENGINE_AT);
ASSERT_AT(native_start, unmap_size, START_UNMAP_SIZE_AT);

/* A rewritten trace leads on to its successor, so such chains are cut now and then by a flush. */
enum { REWRITES_BEFORE_FLUSH = 1024 };

void dispatch_resume_blocked(struct engine *engine, const void *routine)
{
    engine->signal_mask = ALL_SIGNALS;
    engine->resume = routine;
    engine->resume_r10 = engine->registers[R10];
}

/* Unchecked, because this is below the frames that a sanitizer knows. */
__attribute__((no_sanitize("address", "undefined"))) void
dispatch_leave_start(uintptr_t stack, struct native_start start)
{
    volatile struct native_start *place = (struct native_start *)(stack - NATIVE_START_DEPTH);
    place->pc = start.pc;
    place->signal_mask = start.signal_mask;
    place->engine = start.engine;
    place->unmap_size = start.unmap_size;
}

void dispatch_hand_back(struct engine *engine, const char *reason)
{
    struct native_start start = {engine->next_pc, engine->signal_mask, engine, 0};
    engine_lose(engine, reason);
    heirs_end_thread(engine);
    lifetime_deactivate(engine);
    if (engine->frees_itself && !engine->uses) {
        engine_thread.own = NULL;
        lifetime_destroy_parts(engine);
        start.unmap_size = sizeof *engine;
    }
    dispatch_leave_start(engine->registers[RSP], start);
    dispatch_resume_blocked(engine, engine_go_native);
}

static void link_exit(const struct exit *exit, const struct trace *trace)
{
    const uint8_t *entry =
        exit->kind == EXIT_BRANCH ? trace_entry(trace, exit->depth) : trace->entry;
    if (emit_can_reach(exit->jump.distance, (uintptr_t)entry))
        emit_fix_far(exit->jump, entry);
    else
        emit_jump_to(&(struct code){exit->stub}, (uintptr_t)entry, SCRATCH);
}

/* The processor will raise the fault that it would have, and recover.c knows the address. */
static void resume_at_fault(struct engine *engine)
{
    engine->faulting_pc = engine->next_pc;
    engine->resume = (const void *)engine->next_pc;
    engine->resume_r10 = engine->registers[R10];
}

/* For a trace that has found its source changed, or was revoked. False if it must be made anew. */
static bool reinstate(struct engine *engine, struct trace *trace)
{
    struct code_range range;
    if (*trace->permit == 0 && !code_map_find(&engine->code_map, trace->pc, &range)) {
        *trace->permit = trace->permit_distance;
        engine->exit = EXIT_COMPUTED;
        return true;
    }
    if (++engine->rewrites == REWRITES_BEFORE_FLUSH)
        code_cache_flush(engine);
    return false;
}

/* Resumes at next_pc. `exit` stays the way that the thread came unless the cache is flushed. */
static void find_translation(struct engine *engine, bool needs_landing)
{
    uintptr_t pc = engine->next_pc;
    struct trace *trace = code_cache_find(engine, pc);
    const struct exit *exit = &engine->exits[engine->exit];
    if (trace && exit->kind == EXIT_CODE_CHANGED && trace->first_block == exit->block) {
        needs_landing = trace->is_in_lookup;
        trace = reinstate(engine, trace) ? trace : NULL;
    }
    if (trace && needs_landing && !trace->is_in_lookup) {
        translate_landing(engine, pc);
        trace = code_cache_find(engine, pc);
    }
    const char *failure = trace ? NULL : translate_trace(engine, pc, needs_landing, &trace);
    if (failure == code_map_not_code) {
        resume_at_fault(engine);
        return;
    }
    if (failure) {
        dispatch_hand_back(engine, failure);
        return;
    }
    if (engine->exit != EXIT_COMPUTED &&
        (exit->kind == EXIT_BRANCH || exit->kind == EXIT_CODE_CHANGED))
        link_exit(exit, trace);
    engine->resume = trace->entry;
    engine->resume_r10 =
        recipe_logs(&engine->recipe) ? (uint64_t)engine->log_next : engine->registers[R10];
}

static bool is_wanted(const struct engine *engine, bool log_was_full)
{
    if (engine_thread.active != engine)
        return false;
    return engine->is_standby ? !standby_is_over(engine, log_was_full) : engine->uses != NULL;
}

static void choose_resume(struct engine *engine, bool log_was_full)
{
    bool is_computed = engine->exit == EXIT_COMPUTED;
    const struct exit *exit = &engine->exits[engine->exit];
    if (!is_computed)
        engine->next_pc = exit->pc;
    system_calls_finish_clone(engine);
    heirs_end_unwanted(engine);
    if (!is_wanted(engine, log_was_full)) {
        dispatch_hand_back(engine, "the engine was stopped from outside the translated code");
        return;
    }
    if (!is_computed && exit->kind == EXIT_SYSTEM_CALL && !system_calls_run(engine, exit->block))
        return;

    /* The application may call a handler that it has learnt of while that was wrapped. */
    uintptr_t handler = signals_unwrap(engine->next_pc);
    if (handler != engine->next_pc) {
        engine->next_pc = handler;
        engine->exit = EXIT_COMPUTED;
    }
    uses_review_recipe(engine, log_was_full);
    if (engine->exits[engine->exit].kind == EXIT_MODULE_GONE)
        code_cache_forget(engine);
    if (restartable_notice(engine))
        code_cache_flush(engine);
    code_cache_flush_if_changed(engine);
    find_translation(engine, is_computed);
}

void dispatch(struct engine *engine)
{
    int64_t start_ns = visit_start_clock();
    system_lock(&engine->lock);
    if (engine->thread_id == 0) { /* a new thread, which is an heir */
        lifetime_bind(engine);
        lifetime_activate(engine);
    }
    engine->faulting_pc = NO_FAULT;
    restartable_disarm(engine);
    bool was_full = log_is_full(engine);
    if (was_full) {
        log_replay(engine);
        log_restart(engine);
    }
    choose_resume(engine, was_full);
    engine->exit = EXIT_COMPUTED;
    system_unlock(&engine->lock);
    visit_stop_clock(start_ns);
}
