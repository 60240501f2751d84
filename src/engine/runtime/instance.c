#include "engine/runtime/instance.h"

#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/system.h"

static void connect_replay(struct engine *engine)
{
    struct replay *replay = &engine->replay;
    replay->instrumentation = &engine->translator.instrumentation;
    replay->table = &engine->translator.table;
    replay->raw = &engine->raw;
    replay->totals = engine->raw.counts.totals;
    replay->classes = engine->translator.classes = &engine->classes;
    replay->log_end = &engine->cpu->log_next;
    log_restart(replay);
}

const char *instance_create(struct cpu_hooks hooks, size_t host_size, struct engine **created)
{
    /* Engines of such a size can lie side by side, where the kernel joins their mappings. */
    size_t size = (arch_facts.cpu_size + sizeof(struct engine) + host_size + HUGE_PAGE - 1) &
                  -(size_t)HUGE_PAGE;
    struct cpu *cpu = host_map(0, size, PROT_READ | PROT_WRITE);
    if (!cpu)
        return "there is no memory for the engine";
    /* Huge pages would make the sparse tables resident. */
    system_call(SYS_madvise, (uintptr_t)cpu, size, MADV_NOHUGEPAGE, 0);
    struct engine *engine = (struct engine *)((char *)cpu + arch_facts.cpu_size);
    *cpu = (struct cpu){.engine = engine, .hooks = hooks};
    engine->cpu = cpu;
    engine->host = engine + 1;
    engine->size = size;
    arch_cpu_create(cpu, engine->stack + sizeof engine->stack);
    connect_replay(engine);
    translator_create(&engine->translator, cpu, &engine->raw);
    *created = engine;
    return NULL;
}

size_t instance_destroy_parts(struct engine *engine)
{
    translator_destroy(&engine->translator);
    models_destroy(&engine->replay.models);
    return engine->size;
}

void instance_destroy(struct engine *engine)
{
    host_unmap(engine->cpu, instance_destroy_parts(engine));
}

void instance_bind(struct engine *engine)
{
    engine->thread_id = engine->replay.samplers.thread_id = system_thread_id();
    engine->cpu->thread_pointer = arch_thread_pointer();
}

void instance_block_signals(struct engine *engine)
{
    struct cpu *cpu = engine->cpu;
    if (cpu->is_blocked)
        return;
    uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
    if (!cpu->is_blocked) /* still */
        cpu->signal_mask = mask;
    cpu->is_blocked = true;
}

void instance_flush(struct engine *engine, enum flush flush)
{
    if (flush == FLUSH_NOTHING)
        return;
    log_replay(&engine->replay);
    log_restart(&engine->replay);
    translator_flush(&engine->translator, flush);
}

void instance_retune(struct engine *engine)
{
    const struct instrumentation *chosen = &engine->tuning.chosen;
    const struct instrumentation *present = &engine->translator.instrumentation;
    if (!instrumentation_equals(chosen, present))
        instance_flush(engine, FLUSH_CODE);
    bool is_private =
        engine->replay.classes == &engine->classes; /* nothing moves in shared counts */
    if (is_private &&
        (chosen->counters != present->counters || chosen->uses_classes != present->uses_classes))
        counts_settle(&engine->replay);
    translator_instrument(&engine->translator, chosen);
}

const char *instance_add_session(struct engine *engine, struct engine_session *session)
{
    const char *failure = sessions_add(&engine->sessions, &engine->replay, session);
    if (failure)
        return failure;
    session->engine = engine;
    mark_sites_wake(&engine->translator.mark_sites, engine->cpu, &engine->raw.code_marks);
    if (tuning_serve(&engine->tuning, engine->sessions.first))
        instance_retune(engine);
    if (instrumentation_logs(&engine->tuning.chosen))
        log_restart(&engine->replay);
    return NULL;
}
