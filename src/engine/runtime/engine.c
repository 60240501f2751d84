/* The engine as the rest of the library sees it. */
#include "engine/engine.h"

#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/runtime/critical.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/handlers.h"
#include "engine/runtime/inherit.h"
#include "engine/runtime/signals.h"
#include "engine/system.h"

/* While a thread stays translated, only other threads can change handlers and libraries unseen. A
 * further start looks for that this often. */
enum { CATCH_UP_PERIOD_NS = 2000000 };

const char *engine_unavailable(void)
{
    const char *failure = arch_unavailable();
    if (!failure && !address_in_library((uintptr_t)dispatch))
        failure = "the library was linked in a way that hides where its own code lies";
    if (!failure)
        failure = code_cache_unavailable();
    return failure ? failure : code_map_unavailable();
}

static const char *create(void)
{
    handlers_prepare_cancellation();
    modules_prepare();
    struct engine *engine;
    const char *failure = instance_create((struct cpu_hooks){dispatch, signals_arrived}, &engine);
    if (!failure)
        instance_bind(engine);
    return failure;
}

static const char *activate(struct engine *engine)
{
    if (instance_is_active(engine))
        return NULL;
    const char *failure = arch_attach(engine->cpu);
    if (failure)
        return failure;
    handlers_thread_entered();
    instance_activate(engine);
    return NULL;
}

/* A thread that is translated reaches the library only through the gate or a wrapped handler. It
 * gets here otherwise if it is in a handler that the engine does not know, or has jumped out of one
 * that ran natively. Needs a critical section. */
static bool has_escaped(const struct engine *engine)
{
    if (!instance_is_active(engine))
        return false;
    int signal = engine_thread.own_signal;
    return (uintptr_t)__builtin_frame_address(0) > arch_gate.inside ||
           (signal && !(critical_block_signals() >> (signal - 1) & 1));
}

/* The thread will be native when it leaves the library. */
static void deactivate(struct engine *engine)
{
    if (!instance_is_active(engine))
        return;
    critical_block_signals();
    /* After an escape, translated code may yet be returned to, and it must stay attached. */
    if (has_escaped(engine)) {
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
        engine_thread.own_signal = 0;
        arch_gate.inside = 0;
    } else {
        arch_detach(engine->cpu);
    }
    instance_deactivate(engine);
}

static bool must_catch_up(const struct engine *engine)
{
    return !instance_is_active(engine) ||
           (modules_have_other_users() &&
            clock_ns(CLOCK_MONOTONIC) - engine->caught_up_ns > CATCH_UP_PERIOD_NS);
}

/* With what native code has done to the libraries and the signal handlers. */
static const char *catch_up(struct engine *engine, uint64_t unloads)
{
    critical_block_signals();
    instance_flush(engine, translator_distrust(&engine->translator, unloads));
    engine->caught_up_ns = clock_ns(CLOCK_MONOTONIC);
    return handlers_wrap_all() ? NULL : HANDLERS_TOO_MANY;
}

static void read_own(struct engine *engine, uint64_t totals[ENGINE_COUNTERS])
{
    counts_read(&engine->replay, BY_OWN_THREAD, totals);
    if (tuning_note_read(&engine->tuning, totals[ENGINE_INSTRUCTIONS],
                         engine->translator.table.count))
        instance_retune(engine);
}

const char *engine_start(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    const char *failure = engine_thread.own ? NULL : create();
    if (!failure && session->inherits)
        failure = inherit_open(session);
    if (failure)
        return failure;
    struct engine *engine = engine_thread.own;
    bool catches_up = must_catch_up(engine);
    uint64_t unloads = catches_up ? modules_unloads() : engine->translator.unloads;

    struct critical section = critical_enter(engine);
    catches_up |= !instance_is_active(engine); /* a handler may have stopped it meanwhile */
    if (!arch_gate.inside || section.is_nested || has_escaped(engine))
        failure = HANDLERS_ESCAPED;
    if (!failure)
        failure = activate(engine);
    if (!failure && catches_up)
        failure = catch_up(engine, unloads);
    if (!failure) {
        instance_flush(engine, translator_check_for_changes(&engine->translator));
        failure = instance_add_session(engine, session);
        read_own(engine, totals);
    }
    if (!engine->sessions.first)
        deactivate(engine);
    critical_leave(section);
    return failure;
}

const char *engine_read(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    struct engine *engine = session->engine;
    struct critical section = critical_enter(engine);
    if (section.is_nested || has_escaped(engine))
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
    else if (instance_is_active(engine))
        read_own(engine, totals);
    else
        counts_read(&engine->replay, instance_replayer(engine), totals);
    const char *failure = sessions_loss_of(&engine->sessions, session);
    critical_leave(section);
    return failure || !session->inherits ? failure : inherit_read(session, totals);
}

size_t engine_take_samples(struct engine_session *session, struct engine_sampler *sampler,
                           struct engine_sample *samples, size_t room)
{
    struct engine *engine = session->engine;
    struct critical section = critical_enter(engine);
    if (sampler->keeps_calls && sampler->sample_count) /* up to the present */
        log_replay(&engine->replay, instance_replayer(engine));
    size_t count = samplers_take(sampler, samples, room);
    critical_leave(section);
    return count;
}

void engine_stop(struct engine_session *session)
{
    struct engine *engine = session->engine;
    struct critical section = critical_enter(engine);
    sessions_remove(&engine->sessions, &engine->replay, session);
    if (session->inherits)
        inherit_end_run(session);
    if (!engine->sessions.first)
        deactivate(engine);
    critical_leave(section);
}

void engine_disinherit(struct engine_session *session)
{
    if (session->inherits)
        inherit_close(session);
}

struct engine_activity *engine_activity(void)
{
    return &engine_thread.activity;
}

void engine_adopt_signal_handlers(void)
{
    if (!arch_gate.active)
        return;
    struct critical section = critical_enter(engine_thread.own);
    critical_block_signals();
    if (arch_gate.active)
        handlers_wrap_all();
    critical_leave(section);
}

bool engine_before_next_system_call(void (*hook)(void))
{
    if (!arch_gate.active || !arch_gate.inside)
        return false;
    struct call_filter *filter = &engine_thread.own->call_filter;
    filter->hook = hook;
    call_filter_set(filter, true);
    return true;
}

void engine_release_thread(void)
{
    struct engine *engine = engine_thread.own;
    if (!engine || engine_thread.own_signal)
        return; /* the signal's return still needs it */
    struct critical section = critical_enter(engine);
    critical_block_signals();
    bool is_lost = has_escaped(engine);
    if (inherit_counts_thread(&engine->sessions) && !is_lost) {
        critical_leave(section); /* an ancestor counts it to its last instruction */
        return;
    }
    if (is_lost)
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
    inherit_end_thread(engine);
    sessions_lose(&engine->sessions, "the thread that was counted has ended");
    deactivate(engine);
    arch_detach(engine->cpu);
    engine_thread.own = NULL;
    engine->is_orphan = true;
    critical_leave(section);
}

void engine_forget_after_fork(void)
{
    struct engine *engine = engine_thread.own;
    if (engine && engine->thread_id == system_thread_id())
        return; /* the child is inherited, and has been put in order already */
    uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
    if (engine)
        arch_detach(engine->cpu);
    if (engine && !engine_thread.own_signal)
        instance_destroy(engine);
    arch_gate.active = NULL;
    engine_thread.own = NULL;
    engine_thread.activity.running = false;
    inherit_forget_after_fork();
    handlers_forget_after_fork(0);
    system_set_signal_mask(mask);
}
