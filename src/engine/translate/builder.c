#include "engine/translate/builder.h"

struct builder builder_start(struct translator *translator, struct arena *arena, uintptr_t pc)
{
    struct builder builder = {
        .emitter = {.cpu = translator->cpu, .arena = arena, .code = &arena->code},
        .translator = translator,
        .instrumentation = &translator->instrumentation,
        .table = &translator->table,
        .start = arena->code.next,
        .first_exit = translator->cache.exit_count,
    };
    arch_stand_at(&builder.emitter, pc);
    return builder;
}

struct exit *builder_exit(struct builder *builder, struct branch branch, uintptr_t pc,
                          enum exit_kind kind)
{
    struct code_cache *cache = &builder->translator->cache;
    struct exit *exit = &cache->exits[cache->exit_count++];
    *exit = (struct exit){.pc = pc, .branch = branch, .kind = kind, .depth = builder->trace->depth};
    return exit;
}

void builder_link(struct builder *builder, struct branch branch, uintptr_t pc)
{
    const struct trace *trace = code_cache_find(&builder->translator->cache, pc);
    if (!trace || !arch_link(branch, trace_entry(trace, builder->trace->depth)))
        builder_exit(builder, branch, pc, EXIT_BRANCH);
}

void builder_leave_for(struct builder *builder, uintptr_t pc)
{
    arch_stand_at(&builder->emitter, pc);
    builder_link(builder, arch_emit_jump(&builder->emitter), pc);
}

void builder_finish(struct builder *builder)
{
    struct code_cache *cache = &builder->translator->cache;
    struct emitter *emitter = &builder->emitter;
    for (uint32_t number = builder->first_exit; number < cache->exit_count; number++) {
        struct exit *exit = &cache->exits[number];
        exit->stub = emitter->code->next;
        arch_link(exit->branch, exit->stub);
        arch_stand_at(emitter, exit->pc);
        arch_emit_exit_stub(emitter, number);
    }
    arch_publish_code(builder->start, emitter->code->next);
}
