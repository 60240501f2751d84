#include "runtime/sandbox.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "runtime/arrival.h"
#include "runtime/libc.h"
#include "runtime/machine.h"

/* From Linux 5.11 and 6.17 on. */
enum { SET_USER_DISPATCH = 59, DISPATCH_OFF = 0, DISPATCH_INSIDE = 2 };
enum { SELECTOR_ALLOWS, SELECTOR_BLOCKS };

/* ---- Filters ---- */

#define UPPER_HALF(argument) (offsetof(struct seccomp_data, args[argument]) + sizeof(uint32_t))

static const struct sock_filter own_calls_pass[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, UPPER_HALF(5)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_CALL_MARK >> 32, 2, 0),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, UPPER_HALF(4)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_CALL_MARK >> 32, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    BPF_STMT(BPF_LD | BPF_W | BPF_IMM, 0),
};

static bool reads_address(const struct sock_fprog *program)
{
    for (const struct sock_filter *step = program->filter; step < program->filter + program->len;
         step++)
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
            step->k - offsetof(struct seccomp_data, instruction_pointer) < sizeof(uint64_t))
            return true;
    return false;
}

/* Both calls have the filter as their third argument. */
static struct call_outcome install_filter(struct engine *engine, const struct system_call *call)
{
    const struct sock_fprog *given = (const struct sock_fprog *)call->arguments[2];
    if (!reading_can_read(given, sizeof *given) || given->len == 0 || given->len > BPF_MAXINSNS ||
        !reading_can_read(given->filter, given->len * sizeof *given->filter))
        return system_calls_forward(engine, call);
    size_t length = COUNT_OF(own_calls_pass) + given->len;
    if (length > BPF_MAXINSNS || reads_address(given))
        return (struct call_outcome){
            .obstacle = "its seccomp filter is too long, or tests where calls come from"};

    struct sock_filter steps[BPF_MAXINSNS];
    memcpy(steps, own_calls_pass, sizeof own_calls_pass);
    memcpy(steps + COUNT_OF(own_calls_pass), given->filter, given->len * sizeof *steps);
    const struct sock_fprog longer = {(unsigned short)length, steps};
    struct system_call changed = *call;
    changed.arguments[2] = (uintptr_t)&longer;
    libc_avoid_vdso();
    process.traits.has_filter = true;
    return system_calls_forward(engine, &changed);
}

static struct call_outcome become_strict(struct engine *engine, const struct system_call *call)
{
    if (system_call(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0) != 0)
        return system_calls_forward(engine, call); /* which fails */
    thread_of(engine)->task.is_strict = true;
    return system_calls_done(engine, 0);
}

static struct call_outcome forbid_clock(struct engine *engine, const struct system_call *call)
{
    libc_avoid_vdso();
    process.traits.has_no_clock = true;
    return system_calls_forward(engine, call);
}

/* ---- User dispatch ---- */

static long set_in_kernel(const struct user_dispatch *dispatch)
{
    return system_call5(SYS_prctl, SET_USER_DISPATCH, dispatch->mode, dispatch->start,
                        dispatch->length, (uintptr_t)dispatch->selector);
}

/* The kernel judges the arguments, with a selector that lets everything through. */
static struct call_outcome set_user_dispatch(struct engine *engine, const struct system_call *call)
{
    static const char allows = SELECTOR_ALLOWS;
    const uint64_t *given = call->arguments;
    struct system_call trial = *call;
    if (given[1] != DISPATCH_OFF && (intptr_t)given[4] >= 0)
        trial.arguments[4] = (uintptr_t)&allows;
    long result = system_forward(&trial);
    if (result == 0) {
        set_in_kernel(&(struct user_dispatch){0});
        thread_of(engine)->task.user_dispatch =
            (struct user_dispatch){given[1], given[2], given[3], (const char *)given[4]};
    }
    return system_calls_done(engine, result);
}

void sandbox_leave(struct engine *engine)
{
    const struct user_dispatch *dispatch = &thread_of(engine)->task.user_dispatch;
    if (dispatch->mode != DISPATCH_OFF && dispatch->selector &&
        *dispatch->selector == SELECTOR_ALLOWS)
        set_in_kernel(dispatch);
}

static struct call_outcome dispatch_to_user(struct engine *engine, const struct system_call *call)
{
    enum { BY_USER_DISPATCH = 2 };
    siginfo_t info = {.si_signo = SIGSYS, .si_code = BY_USER_DISPATCH};
    info.si_call_addr = (void *)engine->cpu->next_pc;
    info.si_syscall = (int)call->number;
    info.si_arch = machine_facts.audit_architecture;
    const volatile char *selector = thread_of(engine)->task.user_dispatch.selector;
    instance_block_signals(engine);
    if (selector && *selector != SELECTOR_BLOCKS) /* which is fatal */
        engine->cpu->signal_mask |= 1U << (SIGSYS - 1);
    machine_refuse_call(engine->cpu);
    arrival_force_signal(engine, &info);
    return (struct call_outcome){0};
}

static struct call_outcome kill_process(struct engine *engine, const struct system_call *call)
{
    (void)call;
    return system_calls_done(engine,
                             system_call(SYS_kill, (unsigned)system_process_id(), SIGKILL, 0, 0));
}

call_handler *sandbox_refusal(const struct engine *engine, const struct system_call *call)
{
    const struct task *task = &thread_of(engine)->task;
    const struct user_dispatch *dispatch = &task->user_dispatch;
    uint32_t number = (uint32_t)call->number;
    if (dispatch->mode != DISPATCH_OFF) {
        bool is_inside =
            engine->cpu->next_pc + machine_facts.call_length - dispatch->start < dispatch->length;
        if (is_inside == (dispatch->mode == DISPATCH_INSIDE) &&
            (!dispatch->selector || *dispatch->selector != SELECTOR_ALLOWS))
            return dispatch_to_user;
    }
    return task->is_strict && number != SYS_read && number != SYS_write && number != SYS_exit &&
                   number != SYS_rt_sigreturn
               ? kill_process
               : NULL;
}

call_handler *sandbox_handler(const struct system_call *call)
{
    const uint64_t *given = call->arguments;
    int request = (int)given[0];
    if ((uint32_t)call->number == SYS_seccomp)
        return request == SECCOMP_SET_MODE_FILTER                             ? install_filter
               : request == SECCOMP_SET_MODE_STRICT && !given[1] && !given[2] ? become_strict
                                                                              : NULL;
    if (request == PR_SET_SECCOMP)
        return given[1] == SECCOMP_MODE_FILTER   ? install_filter
               : given[1] == SECCOMP_MODE_STRICT ? become_strict
                                                 : NULL;
    return request == SET_USER_DISPATCH ? set_user_dispatch
           : request == PR_SET_TSC      ? forbid_clock
                                        : NULL;
}
