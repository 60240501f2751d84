#include "engine/translate/builder.h"

void builder_start(struct builder *builder, struct translator *translator, struct arena *arena,
                   uintptr_t pc, int owed)
{
    builder->emitter = emitter_start(translator->cpu, arena);
    builder->translator = translator;
    builder->instrumentation = &translator->instrumentation;
    builder->table = &translator->table;
    builder->start = arena->code.next;
    builder->exits_end = arena->exits;
    builder->latest = (struct code_entry){0};
    builder->depth = 0;
    builder->is_step = builder->is_checked = builder->checks_closely = builder->is_guarded = false;
    builder->section = NULL;
    builder->fetched_line = 0;
    builder->failure = NULL;
    arch_stand_at(&builder->emitter, pc, owed);
}

void builder_add_entry(struct builder *builder, const uint8_t *code, unsigned uses, size_t length)
{
    const struct pc_map_entry *now = &builder->emitter.now;
    builder->latest = (struct code_entry){
        .pc = now->pc,
        .uses = builder->is_step
                    ? ENTRY_OF_STEP
                    : uses | (now->steps_done || builder->is_guarded ? 0 : ENTRY_OF_INDIRECT),
        .owed = (uint8_t)now->steps_done,
        .code = (uintptr_t)code,
        .depth = builder->depth,
        .length = (uint8_t)length,
    };
    entry_index_add(&builder->translator->cache.entries, builder->latest);
}

struct exit *builder_exit(struct builder *builder, struct branch branch, uintptr_t pc,
                          enum exit_kind kind)
{
    struct exit *exit =
        code_cache_add_exit(&builder->translator->cache, builder->emitter.arena, pc, kind);
    exit->depth = builder->depth;
    if (branch.site)
        code_cache_aim(exit, branch);
    return exit;
}

void builder_link(struct builder *builder, struct branch branch, uintptr_t pc)
{
    const struct code_entry *entry =
        entry_index_find(&builder->translator->cache.entries, pc, ENTRY_OF_BRANCH);
    if (!entry || entry->owed ||
        !builder_link_to(builder, branch, code_entry_for_depth(entry, builder->depth)))
        builder_exit(builder, branch, pc, EXIT_BRANCH);
}

void builder_leave_for(struct builder *builder, uintptr_t pc)
{
    arch_stand_at(&builder->emitter, pc, 0);
    builder_link(builder, arch_emit_jump(&builder->emitter), pc);
}

void builder_leave_if(struct builder *builder, const bool *flag, uintptr_t pc)
{
    builder_exit(builder, arch_emit_flag_check(&builder->emitter, flag), pc, EXIT_ASKED);
}

void builder_pay(struct builder *builder, int amount)
{
    if (amount)
        arch_emit_count(&builder->emitter, translator_held_count(builder->translator), amount,
                        false);
}

void builder_check_code(struct builder *builder, const uint8_t *bytes, size_t length)
{
    uintptr_t pc = builder->emitter.now.pc;
    struct exit *exit = builder_exit(builder, (struct branch){0}, pc, EXIT_CODE_CHANGED);
    exit->amount = builder->is_step;
    const struct code_check check = {bytes, length, builder->checks_closely, exit->stub};
    code_cache_aim(exit, arch_emit_code_check(&builder->emitter, &check));
    guards_add(&builder->translator->guards,
               (struct guard){.pc = pc,
                              .length = (uint16_t)length,
                              .exit = exit,
                              .entry = builder->latest.pc == pc ? code_entry_code(&builder->latest)
                                                                : NULL});
    builder->checks_closely = false;
}

void builder_finish(struct builder *builder)
{
    arch_publish_code(builder->start, builder->emitter.code->next);
    arch_publish_code(builder->emitter.arena->exits, builder->exits_end);
}
