#include "engine/library/critical.h"

#include <string.h>

#include "engine/runtime/handlers.h"
#include "engine/stopwatch.h"

static _Thread_local struct {
    volatile bool is_inside, has_blocked;
    uint64_t mask_before; /* if it has */
    struct stopwatch watch;
} thread __attribute__((tls_model("initial-exec")));

int64_t critical_start_clock(void)
{
    const struct engine *own = engine_thread.own;
    return engine_thread.activity.clocks || (own && own->tuning.chosen.is_timed)
               ? stopwatch_start(&thread.watch)
               : 0;
}

void critical_stop_clock(int64_t start_ns, bool has_translated)
{
    if (!start_ns)
        return;
    int64_t ns = stopwatch_stop(&thread.watch, start_ns);
    engine_thread.activity.overhead_ns += ns;
    if (engine_thread.own)
        raw_counts_add_overhead(&engine_thread.own->raw.counts, ns, has_translated);
}

uint64_t critical_block_signals(void)
{
    if (!thread.has_blocked) {
        uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
        if (!thread.has_blocked) /* still */
            thread.mask_before = mask;
        thread.has_blocked = true;
    }
    return thread.mask_before;
}

struct critical critical_enter(struct engine *engine)
{
    if (thread.is_inside || (engine == engine_thread.own && guest_of(engine)->is_at_work)) {
        sessions_lose(&engine->sessions, HANDLERS_ESCAPED);
        return (struct critical){engine, 0, true};
    }
    if (!arch_gate.active || handlers_need_order())
        critical_block_signals();
    thread.is_inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!arch_gate.active) /* by now */
        critical_block_signals();
    const struct instrumentation *chosen = &engine->tuning.chosen;
    bool is_long = thread.has_blocked || instrumentation_logs(chosen) || chosen->uses_classes;
    struct critical section = {engine, is_long ? critical_start_clock() : 0, false};
    system_lock(&engine->lock);
    return section;
}

void critical_leave(struct critical section)
{
    if (section.is_nested)
        return;
    bool is_unwanted = guest_of(section.engine)->is_orphan && !section.engine->sessions.first;
    system_unlock(&section.engine->lock);
    if (is_unwanted)
        guest_destroy(section.engine);
    critical_stop_clock(section.start_ns, false);
    atomic_signal_fence(memory_order_seq_cst);
    thread.is_inside = false;
    atomic_signal_fence(memory_order_seq_cst);
    if (thread.has_blocked) {
        thread.has_blocked = false;
        system_set_signal_mask(thread.mask_before);
    }
}

uint64_t critical_send_signal_back(int signal, uintptr_t handler, ucontext_t *context)
{
    const siginfo_t plain = {.si_signo = signal, .si_code = SI_TKILL};
    bool has_info = handlers_undo_delivery(signal, handler);
    system_queue_signal(system_thread_id(), signal, has_info ? arch_context_info(context) : &plain);

    const uint64_t all = ALL_SIGNALS;
    uint64_t mask;
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    memcpy(&context->uc_sigmask, &all, sizeof all);
    return mask;
}

bool critical_postpone_signal(int signal, uintptr_t handler, ucontext_t *context)
{
    if (!thread.is_inside)
        return false;
    thread.mask_before = critical_send_signal_back(signal, handler, context);
    thread.has_blocked = true;
    return true;
}
