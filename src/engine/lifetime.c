#include "engine/lifetime.h"

#include <asm/prctl.h>

#include "engine/cache_batch.h"
#include "engine/code_cache.h"
#include "engine/restartable.h"
#include "engine/signals.h"
#include "engine/switch.h"
#include "engine/system.h"
#include "engine/system_calls.h"

/* The parts of the processor's state that C code may disturb: x87, SSE, AVX and AVX-512. */
enum { VECTOR_COMPONENTS = 0xe7 };

_Thread_local struct engine_thread engine_thread __attribute__((tls_model("initial-exec")));

const char *lifetime_create(struct engine **created)
{
    struct engine *engine = system_map(0, sizeof *engine, PROT_READ | PROT_WRITE);
    if (!engine)
        return "there is no memory for the engine";
    /* Huge pages would make the sparse tables resident. */
    system_call(SYS_madvise, (uintptr_t)engine, sizeof *engine, MADV_NOHUGEPAGE, 0);
    engine->self = engine;
    engine->stack_top = engine->stack + sizeof engine->stack;
    engine->vector_mask = VECTOR_COMPONENTS;
    engine->leave = engine_leave_counting;
    engine->kernels = cache_batch_best_kernels();
    engine->gate = engine_gate;
    engine->faulting_pc = NO_FAULT;
    system_calls_filter(engine, false);
    const char *failure = code_cache_create(engine);
    if (failure)
        lifetime_destroy(engine);
    else
        *created = engine;
    return failure;
}

void lifetime_destroy_parts(struct engine *engine)
{
    code_cache_destroy(engine);
    cache_model_destroy(&engine->caches);
    tlb_model_destroy(&engine->tlbs);
}

void lifetime_destroy(struct engine *engine)
{
    lifetime_destroy_parts(engine);
    system_unmap(engine, sizeof *engine);
}

void lifetime_bind(struct engine *engine)
{
    engine->thread_id = system_thread_id();
    system_call(SYS_arch_prctl, ARCH_GET_FS, (uintptr_t)&engine->thread_pointer, 0, 0);
    sections_find_area(&engine->sections, engine->thread_pointer);
    engine_thread.own = engine;
}

void lifetime_activate(struct engine *engine)
{
    engine_thread.active = engine;
    struct engine_activity *activity = &engine_thread.activity; /* which only this thread writes */
    atomic_store_explicit(&activity->starts, activity->starts + 1, memory_order_release);
    atomic_store_explicit(&activity->running, true, memory_order_release);
}

void lifetime_deactivate(struct engine *engine)
{
    if (engine_thread.active != engine)
        return;
    system_calls_run_hook(engine);
    restartable_disarm(engine);
    engine_thread.active = NULL;
    engine_thread.activity.running = false;
    signals_thread_left();
}
