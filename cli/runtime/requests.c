#include "runtime/requests.h"

#include <string.h>
#include <sys/prctl.h>

#include "engine/runtime/handlers.h"
#include "engine/runtime/signals.h"
#include "engine/system.h"
#include "runtime/arrival.h"
#include "runtime/dispatcher.h"
#include "runtime/image.h"
#include "runtime/libc.h"
#include "runtime/machine.h"
#include "runtime/mappings.h"
#include "runtime/own_memory.h"
#include "runtime/programs.h"
#include "runtime/sampling.h"
#include "runtime/tenant.h"
#include "runtime/threads.h"
#include "runtime/traced.h"
#include "runtime/tracing.h"

_Static_assert(offsetof(struct process, shared) == 0, "the landmark is the whole struct's");

struct request requests_latest;

/* ---- A thread's requests ---- */

static struct thread *find_caller(void)
{
    int id = system_thread_id();
    struct thread *thread = threads_running();
    while (thread && thread->engine->thread_id != id)
        thread = thread->next;
    return thread;
}

static const char *recover(struct request *request)
{
    struct thread *thread = find_caller();
    if (!thread || thread->is_recovered)
        return NULL;
    struct engine *engine = thread->engine;
    ucontext_t context = {0};
    traced_to_context(&request->registers, &context);
    if (signals_recover(engine, 0, &context))
        process_note_obstacle(HANDLERS_ESCAPED);
    if (thread->task.restart_pc && traced_is_before_restart(&thread->task.interrupted, &context))
        request->registers = thread->task.interrupted;
    else
        traced_from_context(engine->cpu, &context, &request->registers);
    if (thread->task.is_in_native_exec)
        programs_undo_native_exec(engine);
    request->sets = shared_sets_of(&process.shared, thread->slot);
    engine->cpu->exit = EXIT_COMPUTED;
    thread->was_outside = tenant_suspend(engine);
    threads_stop_counting(engine);
    thread->is_recovered = true;
    return NULL;
}

/* What the runtime would have learnt from the thread's own calls. */
static void learn_past(struct thread *thread, const struct request *request)
{
    struct rseq_state *rseq = &thread->engine->translator.rseq;
    if (request->rseq_area)
        rseq_set_area(rseq, (const void *)request->rseq_area, request->rseq_signature);
    stack_t stack = {0};
    ucontext_t context;
    system_call(SYS_sigaltstack, 0, (uintptr_t)&stack, 0, 0);
    traced_to_context(&request->registers, &context);
    if (machine_context_stack_pointer(&context) - (uintptr_t)stack.ss_sp < stack.ss_size)
        thread->alternate_stack = stack;
    arrival_choose_blocking(thread->engine);
    int clock = PR_TSC_ENABLE;
    system_call(SYS_prctl, PR_GET_TSC, (uintptr_t)&clock, 0, 0);
    if (clock != PR_TSC_ENABLE) {
        process.traits.has_no_clock = true;
        libc_avoid_vdso();
    }
}

static const char *enter(struct request *request)
{
    struct thread *thread = find_caller();
    struct engine *engine = thread ? thread->engine : NULL;
    const char *failure =
        thread
            ? threads_count_again(engine)
            : threads_create((struct cpu_hooks){dispatcher_run, tracing_signal_arrived}, &engine);
    if (failure)
        return failure;
    if (!thread) {
        thread = thread_of(engine);
        handlers_thread_entered();
        learn_past(thread, request);
    }
    thread->sets = request->sets;
    thread->is_recovered = false;
    threads_begin(engine, NO_SLOT);
    tenant_resume(engine, thread->was_outside);
    if (thread->record && request->tid) {
        thread->record->pid = request->pid;
        thread->record->tid = request->tid;
    }
    request->slot = thread->slot;
    engine->cpu->hooks.signal_arrived = tracing_signal_arrived;
    thread->task.interrupted = request->registers;
    thread->task.restart_pc =
        traced_enter(engine->cpu, &request->registers) ? engine->cpu->next_pc : 0;
    return NULL;
}

/* ---- The process's ---- */

static const char *check_all_recovered(void)
{
    for (const struct thread *thread = threads_running(); thread; thread = thread->next)
        if (!thread->is_recovered)
            return "it shares its memory with another process that runs under the engine";
    return NULL;
}

static const char *take_counts(const struct request *request)
{
    struct shared shared = {.is_foreign = request->is_foreign};
    if (process.shared.header && process.shared.key.token == request->key.token)
        return NULL;
    own_memory_set_limits(ROOM_MOST);
    if (!own_memory_attach_shared(&shared, request->key))
        return "it cannot map the shared counts; raise its limits on memory";
    if (process.shared.header)
        host_unmap(process.shared.header, sizeof *shared.header);
    own_memory_add(shared.header, sizeof *shared.header);
    process.shared = shared;
    sampling_forget();
    return NULL;
}

static const char *begin(struct request *request)
{
    if (request->is_first) {
        memcpy(process.runtime_path, request->text, sizeof process.runtime_path - 1);
        process.has_own_exe_link = true;
        process.traits.has_filter = request->has_filter;
        libc_begin(request->has_filter ? 0 : request->vdso, request->second_capabilities);
        arch_thread_pointer_may_move = true;
        own_memory_begin();
        own_memory_learn_locking();
    }
    const char *failure = check_all_recovered();
    if (failure || (failure = arch_unavailable()) || (failure = take_counts(request)))
        return failure;
    process.order = shared_order(&process.shared);
    process.is_released = false;
    tracing_sequel = request->sequel;
    threads_drop_spares();
    return handlers_wrap_all() ? NULL : HANDLERS_TOO_MANY;
}

static const char *note_code(struct request *request)
{
    for (char *line = request->text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        mappings_add_listed(line);
    }
    if (tracing_sequel) /* no trace runs on into other code than its own kind */
        mappings_add(tracing_sequel, 1, CODE_CHANGING);
    return NULL;
}

static const char *end(struct request *request)
{
    process.is_released = true;
    request->is_native = process.has_own_exe_link && !check_all_recovered();
    for (const struct thread *thread = threads_running(); thread; thread = thread->next)
        request->is_native &=
            threads_may_go_native(thread->engine) && !tenant_has_sessions(thread->engine);
    if (!request->is_native)
        return NULL;
    /* Once the last has left by itself, the limits are the program's to change. */
    if (threads_running() || !threads_some_are_native)
        own_memory_set_limits(ROOM_NONE);
    handlers_forget_after_fork(0);
    threads_free_all();
    mappings_forget();
    /* A native thread may have been told the address of a wrapper. */
    request->may_unmap = !threads_some_are_native;
    return NULL;
}

void requests_serve(void)
{
    struct request *request = &requests_latest;
    if (request->kind == REQUEST_BEGIN && request->is_first)
        image_relocate();
    static const char *(*const services[])(struct request * request) = {
        [REQUEST_RECOVER] = recover, [REQUEST_BEGIN] = begin, [REQUEST_NOTE_CODE] = note_code,
        [REQUEST_ENTER] = enter,     [REQUEST_END] = end,
    };
    const char *failure = services[request->kind](request);
    if (failure)
        memcpy(request->failure, failure, strnlen(failure, sizeof request->failure - 1));
}
