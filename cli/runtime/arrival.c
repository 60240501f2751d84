#include "runtime/arrival.h"

#include <string.h>

#include "engine/runtime/handlers.h"
#include "engine/runtime/signals.h"
#include "engine/system.h"
#include "runtime/machine.h"
#include "runtime/tenant.h"
#include "runtime/threads.h"

#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))

/* The kernel keeps only so much of a siginfo_t. */
enum { INFO_BYTES = 48 };

/* The kernel never blocks these two. */
static const uint64_t all_but_refusals =
    ALL_SIGNALS & ~(SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));

static struct postponed *postponed_of(struct thread *thread, int signal)
{
    return signal >= FIRST_REAL_TIME_SIGNAL ? &thread->postponed[signal - FIRST_REAL_TIME_SIGNAL]
                                            : NULL;
}

/* The kernel takes this kind even when its queue is full, but may merge it with another. */
static siginfo_t send_bare(int signal)
{
    const siginfo_t bare = {.si_signo = signal, .si_code = SI_USER};
    system_queue_signal(system_thread_id(), signal, &bare);
    return bare;
}

static bool is_pending(int signal)
{
    uint64_t pending = 0;
    system_call(SYS_rt_sigpending, (uintptr_t)&pending, sizeof pending, 0, 0);
    return pending & SIGNAL_BIT(signal);
}

static void postpone(struct thread *thread, uintptr_t handler, int signal, ucontext_t *context)
{
    enum { BY_SECCOMP = 1 };
    struct cpu *cpu = thread->engine->cpu;
    cpu->is_resuming = false;
    siginfo_t info = {.si_signo = signal, .si_code = SI_TKILL};
    bool has_info = handlers_undo_delivery(signal, handler);
    if (has_info)
        memcpy(&info, arch_context_info(context), INFO_BYTES);
    if (signal == SIGSYS && info.si_code == BY_SECCOMP) /* of a call that the dispatcher has made */
        info.si_call_addr = (void *)cpu->next_pc;
    bool is_bare = system_queue_signal(system_thread_id(), signal, &info) == -EAGAIN;
    siginfo_t sent = is_bare ? send_bare(signal) : info;
    struct postponed *postponed = has_info ? postponed_of(thread, signal) : NULL;
    if (postponed && !postponed->is_queued) {
        *postponed = (struct postponed){true, is_bare, sent, info};
        thread->postponed_in_queue++;
    }

    /* If this has interrupted the entry of another signal, that one knows the mask, and comes next.
     */
    const uint64_t all = ALL_SIGNALS;
    uint64_t mask;
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    memcpy(&context->uc_sigmask, &all, sizeof all);
    if (!machine_is_signal_entry(arch_context_pc(context)) &&
        !(cpu->is_blocked && mask == all_but_refusals))
        cpu->signal_mask = mask;
    cpu->is_blocked = thread->has_postponed = true;
}

/* A real-time signal that was sent back has gone behind others of its number. So until it comes,
 * each of those is given the information of the one before it. */
static void restore_order(struct thread *thread, int signal, siginfo_t *info)
{
    struct postponed *postponed = postponed_of(thread, signal);
    if (!postponed || !postponed->is_queued)
        return;
    siginfo_t arrived = *info;
    memcpy(info, &postponed->due, INFO_BYTES);
    postponed->due = arrived;
    if (memcmp(&arrived, &postponed->sent, INFO_BYTES) == 0) {
        postponed->is_queued = false;
        thread->postponed_in_queue--;
    } else if (postponed->is_bare && !is_pending(signal)) {
        send_bare(signal);
    }
}

static bool is_on(const stack_t *stack, uintptr_t address)
{
    return address - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

enum arrival arrival_of_signal(uintptr_t handler, int signal, ucontext_t *context, uint64_t mask)
{
    struct cpu *cpu = machine_cpu();
    struct engine *engine = cpu->engine;
    struct thread *thread = thread_of(engine);
    if (cpu->is_dispatching) {
        postpone(thread, handler, signal, context);
        return ARRIVAL_HANDLED;
    }
    system_lock(&engine->lock);
    if (signals_recover(engine, signal, context))
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
    tenant_note_signal(engine, handler, signal, context);
    system_unlock(&engine->lock);
    if (thread->postponed_in_queue)
        restore_order(thread, signal, arch_context_info(context));
    if (context->uc_stack.ss_size && is_on(&context->uc_stack, (uintptr_t)context))
        thread->alternate_stack = context->uc_stack;
    return signals_run_translated(cpu, handler, signal, context, mask);
}

/* A handler may leave the alternate stack and come back, so only its return frees that. */
void arrival_return(struct cpu *cpu, ucontext_t *context)
{
    stack_t *stack = &thread_of(cpu->engine)->alternate_stack;
    if (is_on(stack, (uintptr_t)context) && !is_on(stack, machine_context_stack_pointer(context)))
        stack->ss_size = 0;
    arch_context_dispatch(cpu, context);
}

/* The kernel knows by the stack pointer whether the alternate stack is in use. In the dispatcher it
 * would think not, and put a new frame over the handler's. */
void arrival_choose_blocking(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    engine->cpu->must_block =
        thread->alternate_stack.ss_size || thread->postponed_in_queue || handlers_may_pile_up();
    thread->has_postponed = false;
}

static void begin_blocking(struct engine *engine, void *unused)
{
    (void)unused;
    engine->cpu->must_block = true;
}

struct call_outcome arrival_set_action(struct engine *engine, const struct system_call *call)
{
    if (handlers_foresee_piling(call)) {
        threads_lock(engine);
        threads_visit(engine, begin_blocking, NULL);
        threads_unlock();
    }
    return system_calls_set_action(engine, call);
}

/* A filter may answer the call with SIGSYS, which would be fatal if it were blocked. */
bool arrival_block_signals(struct engine *engine)
{
    instance_block_signals(engine);
    if (thread_of(engine)->has_postponed)
        return false;
    if (process.traits.has_filter && !(engine->cpu->signal_mask & SIGNAL_BIT(SIGSYS)))
        system_set_signal_mask(all_but_refusals);
    return true;
}

void arrival_force_signal(struct engine *engine, const siginfo_t *info)
{
    uint64_t action[4] = {0};
    const uint64_t by_default[4] = {0}, bit = SIGNAL_BIT(info->si_signo);
    instance_block_signals(engine);
    system_call(SYS_rt_sigaction, (unsigned)info->si_signo, 0, (uintptr_t)action, sizeof bit);
    if ((engine->cpu->signal_mask & bit) || action[0] == (uintptr_t)SIG_IGN)
        system_call(SYS_rt_sigaction, (unsigned)info->si_signo, (uintptr_t)by_default, 0,
                    sizeof bit);
    engine->cpu->signal_mask &= ~bit;
    system_queue_signal(system_thread_id(), info->si_signo, info);
}
