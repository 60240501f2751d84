#include "engine/library/arrival.h"

#include "engine/library/critical.h"
#include "engine/runtime/handlers.h"
#include "engine/runtime/signals.h"
#include "engine/system.h"

static bool recover_or_lose(struct engine *engine, int signal, ucontext_t *context)
{
    system_lock(&engine->lock);
    ucontext_t *native = signals_recover(engine, signal, context);
    bool is_recovered = !native || arch_gate_note_context(native);
    if (!is_recovered)
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
    system_unlock(&engine->lock);
    return is_recovered;
}

static void run_library_handler(struct cpu *cpu, uintptr_t handler, int signal, ucontext_t *context,
                                uint64_t mask)
{
    arch_gate.inside = (uintptr_t)context;
    engine_thread.own_signal = signal;
    system_set_signal_mask(mask);
    ((void (*)(int, siginfo_t *, void *))handler)(signal, arch_context_info(context), context);
    system_set_signal_mask(ALL_SIGNALS);
    engine_thread.own_signal = 0;
    arch_gate_resume_context(cpu, context);
}

enum arrival arrival_of_signal(uintptr_t handler, int signal, ucontext_t *context, uint64_t mask)
{
    struct cpu *cpu = arch_gate.active;

    /* The child of vfork runs natively, but shares its parent's thread variables. */
    bool is_own_thread = cpu->engine->thread_id == system_thread_id();
    if (is_own_thread && critical_postpone_signal(signal, handler, context))
        return ARRIVAL_HANDLED;
    if (is_own_thread && cpu->is_dispatching) {
        cpu->signal_mask = critical_send_signal_back(signal, handler, context);
        cpu->is_blocked = guest_of(cpu->engine)->has_postponed = true;
        return ARRIVAL_HANDLED;
    }
    if ((uintptr_t)context - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size)
        cpu->must_block = guest_of(cpu->engine)->has_used_alternate_stack = true;
    if (!is_own_thread || !recover_or_lose(cpu->engine, signal, context)) {
        system_set_signal_mask(mask);
        return ARRIVAL_RUN_NATIVE;
    }
    if (address_in_library(handler)) {
        run_library_handler(cpu, handler, signal, context, mask);
        return ARRIVAL_HANDLED;
    }

    arch_gate.inside = 0;
    return signals_run_translated(cpu, handler, signal, context, mask);
}

/* The kernel knows by the stack pointer whether the alternate stack is in use. In the dispatcher it
 * would think not, and put a new frame over the handler's. */
static bool may_be_on_alternate_stack(struct engine *engine)
{
    struct guest *guest = guest_of(engine);
    stack_t stack = {0};
    if (!guest->knows_stack)
        system_call(SYS_sigaltstack, 0, (uintptr_t)&stack, 0, 0);
    guest->knows_stack = true;
    guest->has_used_alternate_stack |=
        arch_register(engine->cpu, arch_facts.stack_register) - (uintptr_t)stack.ss_sp <
        stack.ss_size;
    return guest->has_used_alternate_stack;
}

void arrival_choose_blocking(struct engine *engine)
{
    struct guest *guest = guest_of(engine);
    engine->cpu->must_block = guest->is_borrower || guest->is_cloning || guest->audit.is_waiting ||
                              handlers_need_order() || may_be_on_alternate_stack(engine);
    guest->has_postponed = false;
}
