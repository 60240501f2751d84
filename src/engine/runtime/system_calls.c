#include "engine/runtime/system_calls.h"

#include <linux/sched.h>

#include "engine/runtime/handlers.h"
#include "engine/system.h"

struct call_outcome system_calls_done(struct engine *engine, long result)
{
    arch_set_call_result(engine->cpu, result);
    return (struct call_outcome){0};
}

struct call_outcome system_calls_forward(struct engine *engine, const struct system_call *call)
{
    return system_calls_done(engine, system_forward(call));
}

struct call_outcome system_calls_of_processor(struct engine *engine, const struct system_call *call)
{
    const char *obstacle = arch_call_obstacle(call);
    if (obstacle)
        return (struct call_outcome){.obstacle = obstacle};
    return system_calls_done(engine, arch_run_call(engine->cpu, call));
}

struct call_outcome system_calls_register_rseq(struct engine *engine,
                                               const struct system_call *call)
{
    enum { UNREGISTER = 1 };
    struct rseq_state *rseq = &engine->translator.rseq;
    const void *area = call->arguments[2] & UNREGISTER ? NULL : (const void *)call->arguments[0];
    uint32_t signature = (uint32_t)call->arguments[3];
    if (rseq->count || signature != rseq->signature)
        instance_flush(engine, FLUSH_CODE);
    long result = system_forward(call);
    if (result == 0)
        rseq_set_area(rseq, area, signature);
    return system_calls_done(engine, result);
}

struct call_outcome system_calls_set_action(struct engine *engine, const struct system_call *call)
{
    bool are_too_many;
    long result = handlers_set_action(call, &are_too_many);
    if (are_too_many)
        sessions_lose(&engine->sessions, HANDLERS_TOO_MANY);
    return system_calls_done(engine, result);
}

struct call_outcome system_calls_return_from_signal(struct engine *engine,
                                                    void (*resume)(struct cpu *cpu,
                                                                   ucontext_t *context))
{
    ucontext_t *context = arch_sigreturn_context(engine->cpu);
    if (arch_context_is_stepping(context))
        return (struct call_outcome){.obstacle = "the program steps itself with the trap flag"};
    resume(engine->cpu, context);
    arch_resume_sigreturn(engine->cpu);
    return (struct call_outcome){.is_resumed = true};
}

enum call_kind system_calls_kind(const struct system_call *call)
{
    uint32_t number = (uint32_t)call->number;
    return number < CALL_NUMBERS ? arch_call_kinds[number] : CALL_OTHER;
}

/* The first version of the kernel's struct clone_args, which headers before Linux 5.3 lack. */
struct clone3_arguments {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};

static bool read_clone3(const struct system_call *call, struct clone *clone)
{
    const struct clone3_arguments *arguments = (const struct clone3_arguments *)call->arguments[0];
    if (call->arguments[1] < sizeof *arguments || !system_can_read(arguments) ||
        !system_can_read(&arguments->exit_signal))
        return false;
    clone->flags = arguments->flags;
    clone->stack =
        arguments->stack && arguments->stack_size ? arguments->stack + arguments->stack_size : 0;
    return true;
}

bool system_calls_read_clone(const struct system_call *call, struct clone *clone)
{
    enum call_kind kind = system_calls_kind(call);
    *clone = (struct clone){.call = call};
    if (kind == CALL_VFORK) {
        clone->flags = CLONE_VM | CLONE_VFORK;
    } else if (kind == CALL_CLONE) {
        clone->flags = (uint32_t)call->arguments[0];
        clone->stack = call->arguments[1];
    }
    return kind != CALL_CLONE3 || read_clone3(call, clone);
}
