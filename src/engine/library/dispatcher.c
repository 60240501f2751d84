#include "engine/library/dispatcher.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <unistd.h>

#include "engine/library/arrival.h"
#include "engine/library/audit.h"
#include "engine/library/children.h"
#include "engine/library/critical.h"
#include "engine/library/inherit.h"
#include "engine/replay/log.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"

static struct call_outcome stopped_by(const char *obstacle)
{
    return (struct call_outcome){.obstacle = obstacle};
}

/* ---- The clock ---- */

/* A part of a visit to the dispatcher that is the engine's own work. */
struct stretch {
    int64_t start_ns; /* 0 if it is not timed */
    uint32_t entries;
};

static struct stretch begin_stretch(struct engine *engine)
{
    return (struct stretch){guest_of(engine)->is_borrower ? 0 : critical_start_clock(),
                            engine->translator.cache.entries.count};
}

static void end_stretch(const struct engine *engine, struct stretch stretch)
{
    critical_stop_clock(stretch.start_ns,
                        engine->translator.cache.entries.count != stretch.entries);
}

/* ---- System calls ---- */

static struct call_outcome change_memory(struct engine *engine, const struct system_call *call)
{
    page_sizes_note_change(call->arguments[1]);
    guest_note_memory_change(engine, call->arguments[0], call->arguments[1]);
    if ((uint32_t)call->number == SYS_munmap)
        placement_note_hole(call->arguments[0], call->arguments[1]);
    return system_calls_forward(engine, call);
}

static struct call_outcome map_memory(struct engine *engine, const struct system_call *call)
{
    uint64_t flags = call->arguments[3];
    return flags & MAP_FIXED ? change_memory(engine, call) : system_calls_forward(engine, call);
}

static struct call_outcome remap_memory(struct engine *engine, const struct system_call *call)
{
    uint64_t new_size = call->arguments[2], flags = call->arguments[3];
    if (flags & MREMAP_FIXED)
        guest_note_memory_change(engine, call->arguments[4], new_size);
    return change_memory(engine, call);
}

static struct call_outcome return_from_signal(struct engine *engine, const struct system_call *call)
{
    (void)call;
    return system_calls_return_from_signal(engine, arch_gate_resume_context);
}

/* The library has variables for each thread. */
static struct call_outcome keep_thread_pointer(struct engine *engine,
                                               const struct system_call *call)
{
    return arch_call_moves_thread_pointer(call) ? stopped_by("the program moves its thread pointer")
                                                : system_calls_of_processor(engine, call);
}

static struct call_outcome set_action(struct engine *engine, const struct system_call *call)
{
    if (!guest_of(engine)->is_borrower)
        return system_calls_set_action(engine, call);
    bool are_too_many;
    long result = handlers_set_childs_action(call, &are_too_many);
    if (are_too_many)
        sessions_lose(&engine->sessions, HANDLERS_TOO_MANY);
    return system_calls_done(engine, result);
}

/* Through /proc/self/mem, a write reaches code whatever its protection. */
static struct call_outcome write_to_code(struct engine *engine, const struct system_call *call)
{
    struct originals *originals = &guest_of(engine)->originals;
    originals_check_after_use(originals);
    struct call_outcome outcome = system_calls_forward(engine, call);
    originals_check_before_use(originals);
    return outcome;
}

static bool is_fixed_code(const struct engine *engine, uint64_t offset)
{
    return code_map_has_fixed(&engine->translator.map, offset, offset + 1);
}

/* The TLB model must ask about pages while they are there. */
static void replay_before_freeing(struct engine *engine)
{
    if (engine->replay.models.wanted & ENGINE_TLB_MASK)
        log_replay(&engine->replay);
}

/* For the calls that only the library looks at. NULL if it is to run in translated code. */
static call_handler *prepare_other_call(struct engine *engine, const struct system_call *call)
{
    struct call_filter *filter = &guest_of(engine)->call_filter;
    const uint64_t *arguments = call->arguments;
    const struct watched_call *watched = call_filter_find(call->number);
    uint64_t subject = watched ? arguments[watched->argument] : 0;
    switch (watched ? watched->purpose : FOR_NOTHING) {
    case FOR_SIGNAL: /* so that a handler that another thread has installed runs translated */
        if (host_has_unseen_threads() && !guest_of(engine)->is_borrower)
            handlers_wrap((int)subject);
        return NULL;
    case FOR_SEEK:
        if (!filter->stops_at_writes && is_fixed_code(engine, subject)) {
            filter->stops_at_writes = true;
            call_filter_set(filter, false);
        }
        return NULL;
    case FOR_WRITE:
        if (!filter->stops_at_writes)
            return NULL;
        subject = (uint64_t)system_call(SYS_lseek, subject, 0, SEEK_CUR, 0);
        return is_fixed_code(engine, subject) ? write_to_code : NULL;
    case FOR_WRITE_AT:
        return is_fixed_code(engine, subject) ? write_to_code : NULL;
    case FOR_WAIT:
        audit_before_wait(engine);
        return NULL;
    case FOR_USER:
        children_admit_user(engine, (unsigned)subject);
        return NULL;
    case FOR_NAMESPACE:
        inherit_note_namespace();
        return NULL;
    case FOR_PAGES:
        replay_before_freeing(engine);
        page_sizes_note_change(subject);
        return NULL;
    case FOR_NOTHING:
        break;
    }
    return NULL;
}

static call_handler *const by_kind[CALL_KINDS] = {
    [CALL_OTHER] = system_calls_forward,
    [CALL_MAP] = map_memory,
    [CALL_REMAP] = remap_memory,
    [CALL_CHANGE_MEMORY] = change_memory,
    [CALL_SIGACTION] = set_action,
    [CALL_SIGRETURN] = return_from_signal,
    [CALL_RSEQ] = system_calls_register_rseq,
    [CALL_FORK] = children_start,
    [CALL_VFORK] = children_start,
    [CALL_CLONE] = children_start,
    [CALL_CLONE3] = children_start,
    [CALL_EXIT_THREAD] = children_end_thread,
    [CALL_EXIT_PROCESS] = children_end_process,
    [CALL_OF_PROCESSOR] = keep_thread_pointer,
};

static struct call_outcome run_call(struct engine *engine, struct stretch *stretch)
{
    struct call_filter *filter = &guest_of(engine)->call_filter;
    instance_block_signals(engine);
    if (guest_of(engine)->has_postponed) {
        dispatch_repeat_call(engine);
        return (struct call_outcome){0};
    }
    call_filter_run_hook(filter);
    const struct system_call call = arch_call(engine->cpu);
    enum call_kind kind = system_calls_kind(&call);
    if (filter->stops_always)
        log_replay(&engine->replay);
    if (kind == CALL_EXEC)
        return children_exec(engine, &call);
    call_handler *handler = NULL; /* and then it runs in translated code */
    if (filter->stops[(uint16_t)call.number])
        handler = kind == CALL_OTHER ? prepare_other_call(engine, &call) : by_kind[kind];
    if (!handler)
        return (struct call_outcome){0};
    if (kind == CALL_CHANGE_MEMORY || kind == CALL_REMAP ||
        (kind == CALL_MAP && (call.arguments[3] & MAP_FIXED)))
        replay_before_freeing(engine);
    if (kind == CALL_SIGRETURN) /* which the dispatcher only prepares */
        return dispatch_run_call(engine, handler);
    end_stretch(engine, *stretch); /* the call's time is the program's */
    struct call_outcome outcome = dispatch_run_call(engine, handler);
    *stretch = begin_stretch(engine);
    return outcome;
}

/* ---- The way on ---- */

/* Lets the thread go on natively at next_pc. Its running sessions fail with `reason`. */
static void go_native(struct engine *engine, const char *reason)
{
    size_t unmap_size = 0;
    instance_block_signals(engine);
    sessions_lose(&engine->sessions, reason);
    inherit_end_thread(engine);
    if (guest_of(engine)->is_borrower)
        arch_gate.active = NULL;
    else
        guest_deactivate(engine);
    if (guest_of(engine)->frees_itself && !engine->sessions.first) {
        engine_thread.own = NULL;
        originals_destroy(&guest_of(engine)->originals);
        unmap_size = instance_destroy_parts(engine);
    }
    arch_resume_native(engine->cpu, unmap_size);
}

static void choose_resume(struct engine *engine, struct stretch *stretch)
{
    struct dispatch dispatch = dispatch_begin(engine);
    audit_after_wait(engine);
    inherit_keep_up(engine);

    struct call_outcome outcome = {0};
    if (!guest_is_active(engine) || !engine->sessions.first)
        outcome.obstacle = "the engine was stopped from outside the translated code";
    else if (dispatch.is_at_call)
        outcome = run_call(engine, stretch);
    if (!outcome.obstacle && !outcome.is_resumed) {
        guest_check_for_changes(engine);
        outcome.obstacle = dispatch_resume(engine, dispatch);
    }
    if (outcome.obstacle)
        go_native(engine, outcome.obstacle);
}

/* What it takes to save and restore the vector registers, which no clock here can see. */
enum { APPROACH_NS = 150 };

void dispatcher_run(struct engine *engine)
{
#ifdef __SANITIZE_ADDRESS__ /* A forked child has left its parent's frames behind. */
    if (guest_of(engine)->is_new_process)
        __asan_unpoison_memory_region(engine->stack, sizeof engine->stack);
#endif
    struct stretch stretch = begin_stretch(engine);
    children_arrive(engine);
    guest_of(engine)->is_at_work = true;
    guest_of(engine)->audit.has_called = 1;
    choose_resume(engine, &stretch);
    arrival_choose_blocking(engine);
    engine->cpu->exit = EXIT_COMPUTED;
    guest_of(engine)->is_at_work = false;
    system_unlock(&engine->lock);
    stretch.start_ns -= stretch.start_ns ? APPROACH_NS : 0;
    end_stretch(engine, stretch);
}
