#include "engine/visit.h"

#include <string.h>

#include "engine/lifetime.h"
#include "engine/signals.h"
#include "engine/system.h"

int64_t visit_start_clock(void)
{
    return engine_thread.activity.clocks ? system_thread_ns() : 0;
}

void visit_stop_clock(int64_t start_ns)
{
    if (start_ns)
        engine_thread.activity.overhead_ns += system_thread_ns() - start_ns;
}

uint64_t visit_block_signals(void)
{
    if (!engine_thread.has_blocked) {
        uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
        if (!engine_thread.has_blocked) /* still */
            engine_thread.mask_before_visit = mask;
        engine_thread.has_blocked = true;
    }
    return engine_thread.mask_before_visit;
}

struct visit visit_begin(struct engine *engine)
{
    if (engine_thread.is_visiting) {
        engine_lose(engine, SIGNALS_ESCAPED);
        return (struct visit){engine, 0, true};
    }
    if (!engine_thread.active || signals_have_order())
        visit_block_signals();
    engine_thread.is_visiting = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!engine_thread.active) /* by now */
        visit_block_signals();
    bool is_long =
        engine_thread.has_blocked || recipe_logs(&engine->recipe) || engine->recipe.counts_blocks;
    struct visit visit = {engine, is_long ? visit_start_clock() : 0, false};
    system_lock(&engine->lock);
    return visit;
}

void visit_end(struct visit visit)
{
    if (visit.is_nested)
        return;
    bool is_unwanted = visit.engine->is_orphan && !visit.engine->uses;
    system_unlock(&visit.engine->lock);
    if (is_unwanted)
        lifetime_destroy(visit.engine);
    visit_stop_clock(visit.start_ns);
    atomic_signal_fence(memory_order_seq_cst);
    engine_thread.is_visiting = false;
    atomic_signal_fence(memory_order_seq_cst);
    if (engine_thread.has_blocked) {
        engine_thread.has_blocked = false;
        system_set_signal_mask(engine_thread.mask_before_visit);
    }
}

void visit_postpone_signal(int signal, const siginfo_t *info, ucontext_t *context)
{
    const siginfo_t plain = {.si_signo = signal, .si_code = SI_TKILL};
    system_call(SYS_rt_tgsigqueueinfo, (uint64_t)system_call(SYS_getpid, 0, 0, 0, 0),
                (unsigned)system_thread_id(), (unsigned)signal, (uintptr_t)(info ? info : &plain));

    const uint64_t all = ALL_SIGNALS;
    memcpy(&engine_thread.mask_before_visit, &context->uc_sigmask, sizeof all);
    memcpy(&context->uc_sigmask, &all, sizeof all);
    engine_thread.has_blocked = true;
}
