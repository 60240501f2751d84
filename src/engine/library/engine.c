/* The engine as the rest of the library sees it. */
#include "engine/engine.h"

#include "engine/library/arrival.h"
#include "engine/library/audit.h"
#include "engine/library/cancellation.h"
#include "engine/library/critical.h"
#include "engine/library/dispatcher.h"
#include "engine/library/inherit.h"
#include "engine/library/memory.h"
#include "engine/library/modules.h"
#include "engine/library/served.h"
#include "engine/replay/counts.h"
#include "engine/replay/sampling.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"

/* While a thread stays translated, only other threads can change handlers and libraries unseen. A
 * further start looks for that this often. */
enum { CATCH_UP_PERIOD_NS = 2000000 };

const char *engine_unavailable(void)
{
    const char *failure = arch_unavailable();
    if (!failure && !address_in_library((uintptr_t)dispatcher_run))
        failure = "the library was linked in a way that hides where its own code lies";
    if (!failure)
        failure = code_cache_unavailable();
    return failure ? failure : memory_unavailable();
}

static const char *create(void)
{
    modules_prepare();
    struct engine *engine;
    const char *failure =
        guest_create((struct cpu_hooks){dispatcher_run, arrival_of_signal}, &engine);
    if (!failure)
        guest_bind(engine);
    return failure;
}

static const char *activate(struct engine *engine)
{
    if (guest_is_active(engine))
        return NULL;
    const char *failure = arch_attach(engine->cpu);
    if (failure)
        return failure;
    handlers_thread_entered();
    guest_activate(engine);
    return NULL;
}

/* A thread that is translated reaches the library only through the gate or a wrapped handler. It
 * gets here otherwise if it is in a handler that the engine does not know, or has jumped out of one
 * that ran natively. Needs a critical section. */
static bool has_escaped(const struct engine *engine)
{
    if (!guest_is_active(engine))
        return false;
    int signal = engine_thread.own_signal;
    return (uintptr_t)__builtin_frame_address(0) > arch_gate.inside ||
           (signal && !(critical_block_signals() >> (signal - 1) & 1));
}

/* The thread will be native when it leaves the library. */
static void deactivate(struct engine *engine)
{
    if (!guest_is_active(engine))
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
    guest_deactivate(engine);
}

static bool must_catch_up(const struct engine *engine)
{
    return !guest_is_active(engine) ||
           (host_has_unseen_threads() &&
            clock_ns(CLOCK_MONOTONIC) - guest_of(engine)->caught_up_ns > CATCH_UP_PERIOD_NS);
}

/* With what native code has done to the code and the signal handlers. */
static const char *catch_up(struct engine *engine, uint64_t unloads, bool was_active)
{
    struct translator *translator = &engine->translator;
    critical_block_signals();
    if (was_active)
        audit_run(engine, &(bool){false});
    bool are_wrapped = handlers_wrap_all();
    guest_check_for_changes(engine);
    translator->is_stale |= translator_distrust(translator, unloads) != FLUSH_NOTHING ||
                            translator_check_for_changes(translator) != FLUSH_NOTHING;
    originals_check_at_start(&guest_of(engine)->originals);
    audit_begin(engine);
    guest_of(engine)->caught_up_ns = clock_ns(CLOCK_MONOTONIC);
    return are_wrapped ? NULL : HANDLERS_TOO_MANY;
}

static void audit_for_read(struct engine *engine)
{
    critical_block_signals();
    audit_run(engine, &(bool){false});
    if (engine == engine_thread.own && engine->translator.is_stale) {
        originals_check_before_use(&guest_of(engine)->originals);
        instance_flush(engine, FLUSH_CODE_AND_MAP);
    }
}

static inline void audit_if_due(struct engine *engine)
{
    if (audit_is_due(engine))
        audit_for_read(engine);
    audit_collect(engine);
}

static void read_own(struct engine *engine, uint64_t totals[ENGINE_COUNTERS])
{
    counts_read(&engine->replay, totals);
    sampling_catch_up(&engine->replay);
    if (tuning_note_read(&engine->tuning, totals[ENGINE_INSTRUCTIONS],
                         engine->translator.table.count, engine->replay.classes->last))
        instance_retune(engine);
}

static const char *start_own(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    const char *failure = engine_thread.own ? NULL : create();
    if (!failure && session->inherits)
        failure = inherit_open(session);
    if (failure)
        return failure;
    struct engine *engine = engine_thread.own;
    bool catches_up = must_catch_up(engine);
    uint64_t unloads = engine->translator.unloads;
    bool may_cancel = false;
    if (catches_up) {
        struct module_counts modules = modules_count();
        may_cancel = cancellation_is_near(modules.loads);
        unloads = modules.unloads;
    }

    struct critical section = critical_enter(engine);
    bool was_active = guest_is_active(engine);
    catches_up |= !was_active; /* a handler may have stopped it meanwhile */
    if (!arch_gate.inside || section.is_nested || has_escaped(engine))
        failure = HANDLERS_ESCAPED;
    if (!failure)
        failure = activate(engine);
    if (!failure && may_cancel) {
        critical_block_signals();
        cancellation_prepare();
    }
    if (!failure && catches_up)
        failure = catch_up(engine, unloads, was_active);
    if (!failure) {
        guest_check_for_changes(engine);
        instance_flush(engine, translator_check_for_changes(&engine->translator));
        audit_collect(engine);
        if (session->inherits)
            call_filter_see_endings(&guest_of(engine)->call_filter);
        failure = instance_add_session(engine, session);
        read_own(engine, totals);
    }
    if (!engine->sessions.first)
        deactivate(engine);
    critical_leave(section);
    return failure;
}

const char *engine_start(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    const char *failure;
    session->details = engine_thread.activity.is_timed ? session->details | ENGINE_TIMED
                                                       : session->details & ~ENGINE_TIMED;
    if (!session->is_served && session->inherited)
        return start_own(session, totals);
    if (!engine_thread.own && served_start(session, totals, &failure)) {
        session->is_served = true;
        return failure;
    }
    if (session->is_served)
        session->inherited = NULL; /* which was the runtime's */
    session->is_served = false;
    return start_own(session, totals);
}

const char *engine_read(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    if (session->is_served)
        return served_read(session, totals);
    struct engine *engine = session->engine;
    struct critical section = critical_enter(engine);
    if (section.is_nested || has_escaped(engine)) {
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
    } else if (guest_is_active(engine)) {
        read_own(engine, totals);
        audit_if_due(engine);
    } else {
        counts_read(&engine->replay, totals);
        if (!guest_of(engine)->is_orphan && guest_of(engine)->activity->clocks)
            counts_note_work(&engine->replay, guest_of(engine)->activity);
        if (!sessions_loss_of(&engine->sessions, session))
            audit_if_due(engine);
    }
    const char *failure = sessions_loss_of(&engine->sessions, session);
    critical_leave(section);
    if (failure || !session->inherits)
        return failure;
    int64_t start_ns = critical_start_clock();
    failure = inherit_read(session, totals);
    critical_stop_clock(start_ns, false);
    return failure;
}

void engine_announce_last_read(bool is_next)
{
    engine_thread.is_last_read = is_next;
}

size_t engine_take_samples(struct engine_session *session, struct engine_sampler *sampler,
                           struct engine_sample *samples, size_t room)
{
    if (session->is_served)
        return served_take_samples(session, sampler, samples, room);
    struct engine *engine = session->engine;
    struct critical section = critical_enter(engine);
    size_t count = samplers_take(sampler, samples, room);
    critical_leave(section);
    return count;
}

void engine_stop(struct engine_session *session)
{
    if (session->is_served) {
        served_stop(session);
        return;
    }
    struct engine *engine = session->engine;
    struct critical section = critical_enter(engine);
    sessions_remove(&engine->sessions, &engine->replay, session);
    if (!engine->sessions.first)
        deactivate(engine);
    critical_leave(section);
    if (session->inherits)
        inherit_end_run(session);
}

void engine_disinherit(struct engine_session *session)
{
    if (session->inherits && session->is_served)
        served_disinherit(session);
    else if (session->inherits)
        inherit_close(session);
}

struct engine_activity *engine_activity(void)
{
    return &engine_thread.activity;
}

/* The runtime does it for a thread that it serves. */
void engine_note_work(void)
{
    struct engine *engine = engine_thread.own;
    if (engine)
        counts_note_work(&engine->replay, &engine_thread.activity);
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
    struct call_filter *filter = &guest_of(engine_thread.own)->call_filter;
    filter->hook = hook;
    call_filter_set(filter, true);
    return true;
}

void engine_release_thread(void)
{
    struct engine *engine = engine_thread.own;
    served_release_thread();
    if (!engine || engine_thread.own_signal)
        return; /* the signal's return still needs it */
    struct critical section = critical_enter(engine);
    critical_block_signals();
    bool is_lost = has_escaped(engine);
    if (inherit_counts_thread(engine) && !is_lost) {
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
    guest_of(engine)->is_orphan = true;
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
        guest_destroy(engine);
    arch_gate.active = NULL;
    engine_thread.own = NULL;
    engine_thread.activity.running = false;
    inherit_forget_after_fork();
    sharing_forget_others(NULL);
    handlers_forget_after_fork(0);
    system_set_signal_mask(mask);
}
