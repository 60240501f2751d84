#include "runtime/dispatcher.h"

#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/system.h"
#include "runtime/arrival.h"
#include "runtime/exe_link.h"
#include "runtime/heirs.h"
#include "runtime/mappings.h"
#include "runtime/overhead.h"
#include "runtime/own_memory.h"
#include "runtime/persistence.h"
#include "runtime/programs.h"
#include "runtime/sampling.h"
#include "runtime/sandbox.h"
#include "runtime/service.h"
#include "runtime/stale_code.h"
#include "runtime/tasks.h"
#include "runtime/threads.h"
#include "runtime/tracing.h"

/* ---- System calls ---- */

static struct call_outcome return_from_signal(struct engine *engine, const struct system_call *call)
{
    (void)call;
    tenant_note_return(engine, arch_sigreturn_context(engine->cpu));
    return system_calls_return_from_signal(engine, arrival_return);
}

/* How the runtime deals with a call. With no handler it is made in translated code. */
struct treatment {
    call_handler *handler;
    bool blocks_signals;
};

static const struct treatment by_kind[CALL_KINDS] = {
    [CALL_MAP] = {mappings_map, false},
    [CALL_REMAP] = {mappings_remap, false},
    [CALL_CHANGE_MEMORY] = {mappings_change, false},
    [CALL_RSEQ] = {system_calls_register_rseq, false},
    [CALL_SIGACTION] = {arrival_set_action, true},
    [CALL_SIGRETURN] = {return_from_signal, true},
    [CALL_FORK] = {tasks_start, true},
    [CALL_VFORK] = {tasks_start, true},
    [CALL_CLONE] = {tasks_start, true},
    [CALL_CLONE3] = {tasks_start, true},
    [CALL_EXEC] = {NULL, true},
    [CALL_EXIT_THREAD] = {tasks_end, true},
    [CALL_EXIT_PROCESS] = {tasks_end, true},
    [CALL_OF_PROCESSOR] = {system_calls_of_processor, true},
};

static struct treatment treatment_of(struct engine *engine, const struct system_call *call)
{
    if (service_is_request(engine, call))
        return (struct treatment){service_answer, false};
    call_handler *refusal = sandbox_refusal(engine, call);
    if (refusal)
        return (struct treatment){refusal, true};
    enum call_kind kind = system_calls_kind(call);
    if (kind != CALL_OTHER)
        return by_kind[kind];
    switch ((uint32_t)call->number) {
    case SYS_shmat:
    case SYS_shmdt:
        return (struct treatment){mappings_attach, false};
    case SYS_madvise:
        return (struct treatment){own_memory_is_in_the_way(call) ? mappings_advise : NULL, false};
    case SYS_mlockall:
    case SYS_munlockall:
        return (struct treatment){own_memory_lock_all, false};
    case SYS_getrlimit:
    case SYS_setrlimit:
    case SYS_prlimit64:
        return (struct treatment){own_memory_is_about_limit(call) ? own_memory_change_limit : NULL,
                                  false};
    case SYS_prctl:
    case SYS_seccomp:
        return (struct treatment){sandbox_handler(call), false};
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        overhead_note_sleep(call);
        return (struct treatment){0};
    default:
        tasks_watch(engine, call);
        return (struct treatment){exe_link_handler(call), false};
    }
}

/* The child of a vfork that is in no set has no reason to take the runtime to its next program. */
static bool is_outside_sets(const struct engine *engine)
{
    const struct thread *thread = thread_of(engine);
    return process.order.has_sets && thread->task.is_borrower && process.has_own_exe_link &&
           thread->child_shared.header == process.shared.header &&
           !shared_sets_of(&process.shared, thread->slot);
}

/* The thread may be killed while it waits in the kernel, so the log is replayed first. */
static struct call_outcome run_call(struct engine *engine)
{
    struct call_outcome outcome = {0};
    const struct system_call call = arch_call(engine->cpu);
    struct treatment treatment = treatment_of(engine, &call);
    log_replay(&engine->replay);
    sampling_hand_over(engine);
    sampling_note_call(engine);
    if (treatment.handler && engine->cpu->must_block) /* so that a filter can still send SIGSYS */
        treatment.blocks_signals = true;
    if (treatment.blocks_signals && !arrival_block_signals(engine)) {
        dispatch_repeat_call(engine);
    } else if (treatment.handler) {
        overhead_stop(engine);
        outcome = dispatch_run_call(engine, treatment.handler);
        overhead_start(engine);
    } else if (system_calls_kind(&call) == CALL_EXEC && is_outside_sets(engine)) {
        own_memory_set_limits(ROOM_NONE);
    } else if (system_calls_kind(&call) == CALL_EXEC) {
        overhead_stop(engine);
        programs_exec(engine, &call);
    } else if (instrumentation_logs(&engine->translator.instrumentation)) {
        engine->replay.replayed = *engine->replay.log_end =
            engine->raw.log + LOG_WORDS; /* see below */
    }
    return outcome;
}

/* ---- The way on ---- */

static void go_native(struct engine *engine, const char *obstacle)
{
    instance_block_signals(engine);
    overhead_stop(engine);
    heirs_leave(engine, obstacle);
    size_t unmap_size = threads_leave(engine);
    if (thread_of(engine)->task.is_borrower)
        own_memory_set_limits(ROOM_NONE);
    if (!threads_running())
        mappings_forget();
    sandbox_leave(engine);
    arch_resume_native(engine->cpu, unmap_size);
}

static void interrupt(struct engine *engine, void *unused)
{
    (void)unused;
    translator_interrupt(&engine->translator);
}

/* Nobody reads the counts any more. True if the thread is to go on natively. It stays translated,
 * with no instrumentation, if the runtime is all that keeps it behaving as it should. */
static bool let_go(struct engine *engine)
{
    static atomic_flag have_all_heard;
    if (thread_of(engine)->task.is_borrower || tenant_has_sessions(engine))
        return false;
    if (!atomic_flag_test_and_set(&have_all_heard)) {
        threads_lock(engine);
        threads_visit(engine, interrupt, NULL);
        threads_unlock();
    }
    if (threads_may_go_native(engine))
        return true;
    if (engine->sessions.first)
        threads_stop_counting(engine);
    return false;
}

static void note_start_up(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    uint64_t totals[ENGINE_COUNTERS];
    thread->entry_point = 0;
    counts_read(&engine->replay, totals);
    for (int counter = 0; thread->slot != NO_SLOT && counter < ENGINE_COUNTERS; counter++)
        process.shared.header->start_up[counter] += totals[counter] - thread->at_start[counter];
}

/* If the thread is killed, the reader must know whether the models have seen all. They have while
 * it waits in a call, after which it finds its log full and comes back here. */
static void note_pending_log(struct engine *engine, bool goes_into_call)
{
    if (!instrumentation_logs(&engine->translator.instrumentation))
        return;
    engine->raw.counts.has_pending_log = !goes_into_call;
}

static void choose_resume(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    struct dispatch dispatch = dispatch_begin(engine);
    if (thread->task.is_in_native_exec)
        programs_undo_native_exec(engine);
    tracing_follow_thread(engine);
    if (tracing_keep_thread(engine)) {
        dispatch_repeat_call(engine);
    } else if (!process_is_counted() && let_go(engine)) {
        go_native(engine, NULL);
        return;
    }
    if (engine->cpu->next_pc == thread->entry_point && thread->entry_point)
        note_start_up(engine);
    if (thread->losses_noted != engine->sessions.losses) {
        thread->losses_noted = engine->sessions.losses;
        process_note_obstacle(engine->sessions.loss_reason);
    }

    if (dispatch.is_asked)
        tenant_pass_fence(engine);

    struct call_outcome outcome = {0};
    if (dispatch.is_at_call && engine->cpu->exit != EXIT_COMPUTED)
        outcome = run_call(engine);
    else
        sampling_hand_over(engine);
    if (!outcome.obstacle && !outcome.is_resumed) {
        persistence_prepare(engine);
        outcome.obstacle = dispatch_resume(engine, dispatch);
    }
    bool goes_into_call = dispatch.is_at_call && engine->cpu->exit != EXIT_COMPUTED;
    note_pending_log(engine, goes_into_call);
    if (!goes_into_call && !outcome.obstacle && !outcome.is_resumed)
        stale_code_note_resume(engine);
    if (outcome.obstacle) {
        process_note_obstacle(outcome.obstacle);
        go_native(engine, outcome.obstacle);
    } else if (!outcome.is_resumed) {
        tracing_offer_thread(engine);
    }
}

void dispatcher_run(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    system_lock(&engine->lock);
    stale_code_note_arrival(engine);
    if (thread->stage != THREAD_RUNNING)
        tasks_begin(engine);
    thread->task.is_at_work = true;
    overhead_start(engine);
    choose_resume(engine);
    arrival_choose_blocking(engine);
    engine->cpu->exit = EXIT_COMPUTED;
    overhead_stop(engine);
    thread->task.is_at_work = false;
    system_unlock(&engine->lock);
}
