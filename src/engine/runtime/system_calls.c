#include "engine/runtime/system_calls.h"

#include <linux/sched.h>

#include "engine/replay/counts.h"
#include "engine/runtime/handlers.h"
#include "engine/runtime/inherit.h"
#include "engine/system.h"

static struct call_outcome done(struct cpu *cpu, long result)
{
    arch_set_call_result(cpu, result);
    return (struct call_outcome){0};
}

static struct call_outcome go_native(const char *obstacle)
{
    return (struct call_outcome){.obstacle = obstacle};
}

/* Each function that the table below names is called once the instruction is counted, and next_pc
 * is past it. */

static struct call_outcome forward(struct engine *engine, const struct system_call *call)
{
    return done(engine->cpu, system_forward(call));
}

static struct call_outcome forward_if_harmless(struct engine *engine,
                                               const struct system_call *call)
{
    const char *obstacle = arch_call_obstacle(call);
    return obstacle ? go_native(obstacle) : forward(engine, call);
}

/* ---- Memory ---- */

static struct call_outcome change_memory(struct engine *engine, const struct system_call *call)
{
    translator_note_memory_change(&engine->translator, call->arguments[0], call->arguments[1]);
    return forward(engine, call);
}

static struct call_outcome map_memory(struct engine *engine, const struct system_call *call)
{
    uint64_t flags = call->arguments[3];
    return flags & MAP_FIXED ? change_memory(engine, call) : forward(engine, call);
}

static struct call_outcome remap_memory(struct engine *engine, const struct system_call *call)
{
    uint64_t new_size = call->arguments[2], flags = call->arguments[3];
    if (flags & MREMAP_FIXED)
        translator_note_memory_change(&engine->translator, call->arguments[4], new_size);
    return change_memory(engine, call);
}

static struct call_outcome register_rseq(struct engine *engine, const struct system_call *call)
{
    enum { UNREGISTER = 1 };
    const void *area = call->arguments[2] & UNREGISTER ? NULL : (const void *)call->arguments[0];
    instance_flush(engine, FLUSH_CODE);
    long result = system_forward(call);
    if (result == 0)
        rseq_set_area(&engine->translator.rseq, area, (uint32_t)call->arguments[3]);
    return done(engine->cpu, result);
}

/* ---- Signals ---- */

static struct call_outcome set_signal_action(struct engine *engine, const struct system_call *call)
{
    bool are_too_many;
    long result = handlers_set_action(call, &are_too_many);
    if (are_too_many)
        sessions_lose(&engine->sessions, HANDLERS_TOO_MANY);
    return done(engine->cpu, result);
}

static struct call_outcome return_from_signal(struct engine *engine, const struct system_call *call)
{
    (void)call;
    const char *obstacle = arch_resume_sigreturn(engine->cpu);
    return (struct call_outcome){!obstacle, obstacle};
}

/* ---- New tasks ---- */

/* What libc gives a thread, and so a sign that it has thread-local storage for the engine to use.
 */
static const uint64_t thread_flags =
    CLONE_VM | CLONE_THREAD | CLONE_SIGHAND | CLONE_SETTLS | CLONE_CHILD_CLEARTID;
/* A fork has none of these. */
static const uint64_t sharing_flags = CLONE_VM | CLONE_VFORK | CLONE_SETTLS | CLONE_CLEAR_SIGHAND;

/* `stack` is the child's, or 0 if it keeps its parent's. */
static struct call_outcome start_child(struct engine *engine, const struct system_call *call,
                                       uint64_t flags, uintptr_t stack)
{
    struct engine *child = NULL;
    if (inherit_counts_children(&engine->sessions)) {
        if (!stack && !(flags & sharing_flags))
            return done(engine->cpu, inherit_fork(engine, call));
        if (stack && (flags & thread_flags) == thread_flags)
            child = inherit_prepare_thread(engine);
        else
            inherit_lose_child(&engine->sessions,
                               "a child was started by vfork, posix_spawn, system or a raw clone, "
                               "which the engine cannot follow");
    }
    engine->clone = (struct pending_clone){true, engine->cpu->signal_mask, child};
    arch_resume_clone(engine->cpu, stack, child ? child->cpu : NULL);
    return (struct call_outcome){.is_resumed = true};
}

static struct call_outcome fork_process(struct engine *engine, const struct system_call *call)
{
    return start_child(engine, call, 0, 0);
}

static struct call_outcome vfork_process(struct engine *engine, const struct system_call *call)
{
    return start_child(engine, call, CLONE_VM | CLONE_VFORK, 0);
}

static struct call_outcome clone_task(struct engine *engine, const struct system_call *call)
{
    return start_child(engine, call, (uint32_t)call->arguments[0], call->arguments[1]);
}

static struct call_outcome clone3_task(struct engine *engine, const struct system_call *call)
{
    const struct clone_args *arguments = (const struct clone_args *)call->arguments[0];
    if (call->arguments[1] < CLONE_ARGS_SIZE_VER0 || !system_can_read(arguments))
        return forward(engine, call); /* which fails */
    return start_child(
        engine, call, arguments->flags,
        arguments->stack && arguments->stack_size ? arguments->stack + arguments->stack_size : 0);
}

void system_calls_finish_clone(struct engine *engine)
{
    if (!engine->clone.is_pending)
        return;
    long result = arch_call_result(engine->cpu);
    arch_set_call_result(engine->cpu, result);
    engine->cpu->signal_mask = engine->clone.signal_mask;
    if (engine->clone.child && result < 0)
        inherit_cancel_thread(engine, engine->clone.child);
    engine->clone = (struct pending_clone){0};
}

/* ---- Endings ---- */

static struct call_outcome end_thread(struct engine *engine, const struct system_call *call)
{
    (void)call;
    inherit_end_thread(engine);
    return go_native("the thread that was counted has ended");
}

static struct call_outcome end_process(struct engine *engine, const struct system_call *call)
{
    inherit_end_process(engine);
    return end_thread(engine, call);
}

static struct call_outcome replace_program(struct engine *engine, const struct system_call *call)
{
    (void)engine, (void)call;
    return go_native("a child called exec, which the engine cannot follow");
}

static struct call_outcome (*const by_kind[CALL_KINDS])(struct engine *engine,
                                                        const struct system_call *call) = {
    [CALL_OTHER] = forward,
    [CALL_MAP] = map_memory,
    [CALL_REMAP] = remap_memory,
    [CALL_CHANGE_MEMORY] = change_memory,
    [CALL_SIGACTION] = set_signal_action,
    [CALL_SIGRETURN] = return_from_signal,
    [CALL_RSEQ] = register_rseq,
    [CALL_FORK] = fork_process,
    [CALL_VFORK] = vfork_process,
    [CALL_CLONE] = clone_task,
    [CALL_CLONE3] = clone3_task,
    [CALL_EXEC] = replace_program,
    [CALL_EXIT_THREAD] = end_thread,
    [CALL_EXIT_PROCESS] = end_process,
    [CALL_OF_PROCESSOR] = forward_if_harmless,
};

struct call_outcome system_calls_run(struct engine *engine, const struct exit *exit)
{
    call_filter_run_hook(&engine->call_filter);
    const struct system_call call = arch_call(engine->cpu);
    uint32_t number = (uint32_t)call.number;
    if (!engine->call_filter.stops[(uint16_t)number])
        return (struct call_outcome){0}; /* it came for the hook, and now runs in translated code */

    uintptr_t pc = exit->pc;
    counts_add_block(&engine->replay, exit->block);
    engine->cpu->next_pc = pc + exit->length;
    struct call_outcome outcome =
        by_kind[number < CALL_NUMBERS ? arch_call_kinds[number] : CALL_OTHER](engine, &call);
    if (outcome.obstacle)
        engine->cpu->next_pc = pc;
    return outcome;
}
