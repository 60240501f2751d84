#include "engine/runtime/instance.h"

#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"

_Thread_local struct engine_thread engine_thread __attribute__((tls_model("initial-exec")));

static size_t mapping_size(void)
{
    return arch_facts.cpu_size + sizeof(struct engine);
}

static void connect_replay(struct engine *engine)
{
    struct replay *replay = &engine->replay;
    replay->instrumentation = &engine->translator.instrumentation;
    replay->table = &engine->translator.table;
    replay->raw = &engine->raw;
    replay->log_end = &engine->cpu->log_next;
    log_restart(replay);
}

const char *instance_create(struct cpu_hooks hooks, struct engine **created)
{
    struct cpu *cpu = system_map(0, mapping_size(), PROT_READ | PROT_WRITE);
    if (!cpu)
        return "there is no memory for the engine";
    /* Huge pages would make the sparse tables resident. */
    system_call(SYS_madvise, (uintptr_t)cpu, mapping_size(), MADV_NOHUGEPAGE, 0);
    struct engine *engine = (struct engine *)((char *)cpu + arch_facts.cpu_size);
    *cpu = (struct cpu){.engine = engine, .hooks = hooks};
    engine->cpu = cpu;
    arch_cpu_create(cpu, engine->stack + sizeof engine->stack);
    call_filter_set(&engine->call_filter, false);
    connect_replay(engine);
    const char *failure =
        translator_create(&engine->translator, cpu, &engine->raw, engine->call_filter.stops);
    if (failure)
        instance_destroy(engine);
    else
        *created = engine;
    return failure;
}

size_t instance_destroy_parts(struct engine *engine)
{
    code_cache_destroy(&engine->translator.cache);
    models_destroy(&engine->replay.models);
    return mapping_size();
}

void instance_destroy(struct engine *engine)
{
    system_unmap(engine->cpu, instance_destroy_parts(engine));
}

void instance_bind(struct engine *engine)
{
    engine->thread_id = engine->replay.samplers.thread_id = system_thread_id();
    translator_bind(&engine->translator);
    engine_thread.own = engine;
}

void instance_activate(struct engine *engine)
{
    arch_gate.active = engine->cpu;
    struct engine_activity *activity = &engine_thread.activity; /* which only this thread writes */
    atomic_store_explicit(&activity->starts, activity->starts + 1, memory_order_release);
    atomic_store_explicit(&activity->running, true, memory_order_release);
}

void instance_deactivate(struct engine *engine)
{
    if (!instance_is_active(engine))
        return;
    call_filter_run_hook(&engine->call_filter);
    rseq_disarm(&engine->translator.rseq, &engine->translator.cache);
    arch_gate.active = NULL;
    engine_thread.activity.running = false;
    handlers_thread_left();
}

void instance_flush(struct engine *engine, enum flush flush)
{
    if (flush == FLUSH_NOTHING)
        return;
    counts_settle(&engine->replay);
    translator_flush(&engine->translator, flush);
}

void instance_retune(struct engine *engine)
{
    const struct instrumentation *chosen = &engine->tuning.chosen;
    if (!instrumentation_equals(chosen, &engine->translator.instrumentation))
        instance_flush(engine, FLUSH_CODE);
    translator_instrument(&engine->translator, chosen);
}

const char *instance_add_session(struct engine *engine, struct engine_session *session)
{
    const char *failure = sessions_add(&engine->sessions, &engine->replay, session);
    if (failure)
        return failure;
    session->engine = engine;
    if (tuning_serve(&engine->tuning, engine->sessions.first))
        instance_retune(engine);
    if (instrumentation_logs(&engine->tuning.chosen))
        log_restart(&engine->replay);
    return NULL;
}
