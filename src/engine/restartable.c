#include "engine/restartable.h"

#include "engine/code_cache.h"

/* Returns where the kernel is to send the thread, which must follow the application's signature. */
static const uint8_t *write_abort(struct builder *builder, const struct source_block *source)
{
    const struct builder before = *builder;
    uintptr_t abort = builder->section->abort;
    emit_bytes(builder->code, (const void *)(abort - sizeof(uint32_t)), sizeof(uint32_t));
    const uint8_t *start = builder->code->next;
    builder_enter(builder, NO_BLOCK, abort, 0);
    builder_restore(builder, RCX);
    builder_take_back(builder, source->written);
    builder_leave_for(builder, abort);
    *builder = before;
    builder_mark(builder);
    return start;
}

void restartable_copy(struct builder *builder, const struct source_block *source)
{
    struct code *code = builder->code;
    const struct instruction *instruction = source->instructions;
    const struct engine *engine = builder->engine;
    int64_t cell = (int64_t)((uintptr_t)engine->sections.cell - engine->thread_pointer);
    if (!engine->sections.cell || cell != (int32_t)cell ||
        (instruction->relative.modrm_offset && instruction->relative.address > INT32_MAX &&
         !emit_can_reach(code->next, instruction->relative.address))) {
        builder->failure = "the program has a restartable sequence that the engine cannot follow";
        return;
    }

    builder_spill(builder, RCX);
    struct far_fixup over = emit_jump(code);
    emit_padding(code, -(uintptr_t)code->next % alignof(struct section_descriptor));
    struct section_descriptor *descriptor = (struct section_descriptor *)code->next;
    code->next += sizeof *descriptor;
    const uint8_t *abort = write_abort(builder, source);
    emit_fix_far(over, code->next);

    emit_constant(code, RCX, (uintptr_t)descriptor);
    const uint8_t *start = code->next;
    emit_exchange(code, address_of(SEGMENT_FS, NO_REGISTER, cell), RCX);
    emit_fix_near(emit_branch_if_rcx_zero(code), abort);
    builder_restore(builder, RCX);
    if (source_in_body(source, 0))
        builder_copy(builder, instruction);
    *descriptor = (struct section_descriptor){.start = (uintptr_t)start,
                                              .length = (uint64_t)(code->next - start),
                                              .abort = (uintptr_t)abort};
}

void restartable_disarm(struct engine *engine)
{
    volatile uint64_t *cell = engine->sections.cell;
    if (engine->sections.count && cell && code_cache_point_at(engine, *cell))
        *cell = 0;
}

bool restartable_notice(struct engine *engine)
{
    struct sections *sections = &engine->sections;
    uintptr_t armed = sections->cell ? *sections->cell : 0;
    if (!armed || armed == sections->last_armed)
        return false;
    sections->last_armed = armed;
    if (!sections_learn(sections, armed, ((const struct section_descriptor *)armed)->start))
        return false;
    *sections->cell = 0;
    return true;
}
