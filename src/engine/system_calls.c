#include "engine/system_calls.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <string.h>

#include "engine/code_cache.h"
#include "engine/counts.h"
#include "engine/dispatch.h"
#include "engine/heirs.h"
#include "engine/recover.h"
#include "engine/signals.h"
#include "engine/switch.h"
#include "engine/system.h"
#include "util/text.h"

enum { SYSTEM_CALL_NUMBERS = 1024, UNREGISTER_SEQUENCES = 1 };

/* Each of these is called once the instruction is counted and next_pc is past it, and returns as
 * system_calls_run does. */

static bool forward(struct engine *engine)
{
    uint64_t *r = engine->registers;
    r[RAX] = (uint64_t)system_call6((long)r[RAX], r[RDI], r[RSI], r[RDX], r[R10], r[R8], r[R9]);
    return true;
}

static void forget_code(struct engine *engine, uintptr_t start, size_t length)
{
    if (code_map_forget(&engine->code_map, start, length))
        code_cache_announce_change();
    code_cache_revoke(engine, start, length);
}

static bool change_memory(struct engine *engine)
{
    forget_code(engine, engine->registers[RDI], engine->registers[RSI]);
    return forward(engine);
}

static bool map_memory(struct engine *engine)
{
    return engine->registers[R10] & MAP_FIXED ? change_memory(engine) : forward(engine);
}

static bool remap_memory(struct engine *engine)
{
    if (engine->registers[R10] & MREMAP_FIXED)
        forget_code(engine, engine->registers[R8], engine->registers[RDX]);
    return change_memory(engine);
}

static bool register_sequences(struct engine *engine)
{
    uint64_t *r = engine->registers;
    code_cache_flush(engine);
    forward(engine);
    if (r[RAX] == 0)
        sections_set_area(&engine->sections,
                          r[RDX] & UNREGISTER_SEQUENCES ? NULL : (const void *)r[RDI],
                          (uint32_t)r[R10]);
    return true;
}

static bool set_signal_action(struct engine *engine)
{
    uint64_t *r = engine->registers;
    r[RAX] = (uint64_t)signals_set_action(engine, (int)r[RDI], r[RSI], r[RDX], r[R10]);
    return true;
}

static bool call_natively(struct engine *engine, const char *reason)
{
    engine->next_pc = engine->exits[engine->exit].pc;
    dispatch_hand_back(engine, reason);
    return false;
}

static bool return_from_signal(struct engine *engine)
{
    ucontext_t *context = (ucontext_t *)engine->registers[RSP];
    if (recover_is_stepping(context))
        return call_natively(engine, "the program steps itself with the trap flag");
    recover_resume(engine, context);
    dispatch_resume_blocked(engine, engine_sigreturn);
    return false;
}

/* What libc gives a thread, and so a sign that it has thread-local storage for the engine to use.
 */
static const uint64_t thread_flags =
    CLONE_VM | CLONE_THREAD | CLONE_SIGHAND | CLONE_SETTLS | CLONE_CHILD_CLEARTID;
/* A fork has none of these. */
static const uint64_t sharing_flags = CLONE_VM | CLONE_VFORK | CLONE_SETTLS | CLONE_CLEAR_SIGHAND;

static struct engine *prepare_heir(struct engine *engine)
{
    struct engine *child = heirs_prepare_thread(engine);
    if (child) {
        memcpy(child->registers, engine->registers, sizeof child->registers);
        child->registers[RAX] = 0;
        child->next_pc = engine->next_pc;
        child->signal_mask = engine->signal_mask;
    }
    return child;
}

/* `stack` is the child's, or 0 if it keeps its parent's. */
static bool start_child(struct engine *engine, uint64_t flags, uintptr_t stack)
{
    if (heirs_are_due(engine)) {
        if (!stack && !(flags & sharing_flags)) {
            heirs_fork(engine, forward);
            return true;
        }
        if (stack && (flags & thread_flags) == thread_flags)
            engine->unborn = prepare_heir(engine);
        else
            heirs_lose_child(engine, "a child was started by vfork, posix_spawn, system or a raw "
                                     "clone, which the engine cannot follow");
    }
    dispatch_leave_start(
        stack ? stack : engine->registers[RSP],
        (struct native_start){engine->next_pc, engine->signal_mask, engine->unborn, 0});
    engine->is_cloning = true;
    engine->mask_before_clone = engine->signal_mask;
    dispatch_resume_blocked(engine, engine->unborn ? engine_clone_heir : engine_clone);
    return false;
}

static bool fork_process(struct engine *engine)
{
    return start_child(engine, 0, 0);
}

static bool borrow_process(struct engine *engine)
{
    return start_child(engine, CLONE_VM | CLONE_VFORK, 0);
}

static bool clone_task(struct engine *engine)
{
    return start_child(engine, (uint32_t)engine->registers[RDI], engine->registers[RSI]);
}

static bool clone_task_with_arguments(struct engine *engine)
{
    const struct clone_args *arguments = (const struct clone_args *)engine->registers[RDI];
    if (engine->registers[RSI] < CLONE_ARGS_SIZE_VER0 || !system_can_read(arguments))
        return forward(engine); /* which fails */
    return start_child(
        engine, arguments->flags,
        arguments->stack && arguments->stack_size ? arguments->stack + arguments->stack_size : 0);
}

static bool end_thread(struct engine *engine)
{
    heirs_end_thread(engine);
    return call_natively(engine, "the thread that was counted has ended");
}

static bool end_process(struct engine *engine)
{
    heirs_end_process(engine);
    return end_thread(engine);
}

static bool replace_program(struct engine *engine)
{
    return call_natively(engine, "a child called exec, which the engine cannot follow");
}

static bool control_segments(struct engine *engine)
{
    uint64_t request = engine->registers[RDI];
    if (request != ARCH_SET_GS && request != ARCH_GET_GS && request != ARCH_SET_FS)
        return forward(engine);
    return call_natively(engine, "the program uses the GS segment or moves its thread pointer");
}

static const struct {
    bool (*handle)(struct engine *engine);
    bool is_for_heirs; /* other threads make the call in translated code */
} calls[] = {
    [SYS_mmap] = {map_memory, false},
    [SYS_mprotect] = {change_memory, false},
    [SYS_munmap] = {change_memory, false},
    [SYS_rt_sigaction] = {set_signal_action, false},
    [SYS_rt_sigreturn] = {return_from_signal, false},
    [SYS_mremap] = {remap_memory, false},
    [SYS_clone] = {clone_task, false},
    [SYS_fork] = {fork_process, false},
    [SYS_vfork] = {borrow_process, false},
    [SYS_execve] = {replace_program, true},
    [SYS_exit] = {end_thread, true},
    [SYS_arch_prctl] = {control_segments, false},
    [SYS_exit_group] = {end_process, true},
    [SYS_execveat] = {replace_program, true},
    [SYS_pkey_mprotect] = {change_memory, false},
    [SYS_rseq] = {register_sequences, false},
    [SYS_clone3] = {clone_task_with_arguments, false},
};

void system_calls_filter(struct engine *engine, bool all)
{
    engine->stops_at_every_call = all;
    memset(engine->stops_at_system_call, all, SYSTEM_CALL_NUMBERS);
    for (size_t number = 0; number < COUNT_OF(calls); number++)
        engine->stops_at_system_call[number] |=
            calls[number].handle && (engine->is_inherited || !calls[number].is_for_heirs);
}

void system_calls_run_hook(struct engine *engine)
{
    if (!engine->stops_at_every_call)
        return;
    if (engine->before_system_call)
        engine->before_system_call();
    engine->before_system_call = NULL;
    system_calls_filter(engine, false);
}

static void set_results(struct engine *engine)
{
    engine->registers[RCX] = engine->next_pc;
    engine->registers[R11] = engine->flags;
}

bool system_calls_run(struct engine *engine, uint32_t block)
{
    system_calls_run_hook(engine);
    uint32_t number = (uint32_t)engine->registers[RAX];
    if (!engine->stops_at_system_call[(uint16_t)number])
        return true; /* it came for the hook, and now runs in translated code */

    counts_add_block(engine, block);
    engine->next_pc += engine->exits[engine->exit].length;
    set_results(engine);
    return number < COUNT_OF(calls) ? calls[number].handle(engine) : forward(engine);
}

void system_calls_finish_clone(struct engine *engine)
{
    if (!engine->is_cloning)
        return;
    engine->is_cloning = false;
    engine->signal_mask = engine->mask_before_clone;
    set_results(engine);
    if (engine->unborn && (int64_t)engine->registers[RAX] < 0)
        heirs_cancel_thread(engine, engine->unborn);
    engine->unborn = NULL;
}
