#include "engine/builder.h"

#include "engine/code_cache.h"

static void use_own_registers(struct builder *builder)
{
    builder->scratch = SCRATCH;
    builder->log_pointer = recipe_logs(builder->recipe) ? LOG_POINTER : NO_REGISTER;
}

struct builder builder_start(struct engine *engine, uintptr_t pc)
{
    struct arena *arena = code_cache_make_room(engine, pc);
    struct builder builder = {
        .engine = engine, .recipe = &engine->recipe, .arena = arena, .code = &arena->code};
    builder_stand_at(&builder, pc);
    return builder;
}

void builder_mark(struct builder *builder)
{
    struct arena *arena = builder->arena;
    builder->now.log_pointer = builder->log_pointer;
    builder->now.offset = (uint32_t)(builder->code->next - arena->start);
    bool is_first = (uint8_t *)arena->points == arena->start + ARENA_SIZE;
    if (is_first || arena->points->offset != builder->now.offset)
        arena->points--;
    *arena->points = builder->now;
}

void builder_stand_at(struct builder *builder, uintptr_t pc)
{
    use_own_registers(builder);
    builder->now.spilled = recipe_registers(builder->recipe);
    builder_enter(builder, NO_BLOCK, pc, 0);
}

void builder_enter(struct builder *builder, uint32_t block, uintptr_t pc, unsigned steps_done)
{
    builder->now = (struct point){
        .pc = pc, .spilled = builder->now.spilled, .block = block, .steps_done = steps_done};
    builder_mark(builder);
}

void builder_step_done(struct builder *builder, uintptr_t pc)
{
    builder->now.pc = pc;
    builder->now.steps_done++;
    builder_mark(builder);
}

struct address builder_slot(enum reg reg)
{
    return address_of(SEGMENT_GS, NO_REGISTER, REGISTERS_AT + (int64_t)sizeof(uint64_t) * reg);
}

void builder_spill(struct builder *builder, enum reg reg)
{
    emit_store(builder->code, builder_slot(reg), reg);
    builder->now.spilled |= REGISTER_BIT(reg);
    builder_mark(builder);
}

void builder_restore(struct builder *builder, enum reg reg)
{
    emit_load(builder->code, reg, builder_slot(reg), 8);
    builder->now.spilled &= ~REGISTER_BIT(reg);
    builder_mark(builder);
}

static enum reg borrow(struct builder *builder, unsigned used)
{
    enum reg reg = R15;
    while ((used | builder->now.spilled) & REGISTER_BIT(reg))
        reg--;
    builder_spill(builder, reg);
    return reg;
}

void builder_lend(struct builder *builder, unsigned used)
{
    bool logs = recipe_logs(builder->recipe);
    if (logs && (used & REGISTER_BIT(LOG_POINTER))) {
        enum reg stand_in = borrow(builder, used);
        emit_move(builder->code, stand_in, LOG_POINTER);
        builder->log_pointer = stand_in;
        builder_restore(builder, LOG_POINTER);
    }
    if (used & REGISTER_BIT(SCRATCH)) {
        builder->scratch = logs ? borrow(builder, used) : NO_REGISTER;
        builder_restore(builder, SCRATCH);
    }
}

void builder_take_back(struct builder *builder, unsigned written)
{
    unsigned own = recipe_registers(builder->recipe);
    for (unsigned lent = own & written & ~builder->now.spilled; lent; lent &= lent - 1)
        builder_spill(builder, __builtin_ctz(lent));
    builder->now.spilled |= own; /* the others' slots are still right */
    builder_mark(builder);
    if (builder->log_pointer != NO_REGISTER && builder->log_pointer != LOG_POINTER)
        emit_move(builder->code, LOG_POINTER, builder->log_pointer);
    use_own_registers(builder);
    for (unsigned borrowed = builder->now.spilled & ~own; borrowed; borrowed &= borrowed - 1)
        builder_restore(builder, __builtin_ctz(borrowed));
}

enum reg builder_take_scratch(struct builder *builder)
{
    if (builder->scratch != NO_REGISTER)
        return builder->scratch;
    builder_spill(builder, SCRATCH);
    return SCRATCH;
}

void builder_drop_scratch(struct builder *builder)
{
    if (builder->scratch == NO_REGISTER)
        builder_restore(builder, SCRATCH);
}

struct exit *builder_exit(struct builder *builder, struct far_fixup jump, uintptr_t pc,
                          enum exit_kind kind)
{
    struct exit *exit = &builder->engine->exits[builder->engine->exit_count++];
    *exit = (struct exit){.pc = pc, .jump = jump, .kind = kind, .depth = builder->depth};
    return exit;
}

void builder_link(struct builder *builder, struct far_fixup jump, uintptr_t pc)
{
    const struct trace *trace = code_cache_find(builder->engine, pc);
    if (trace && emit_can_reach(jump.distance, (uintptr_t)trace->entry))
        emit_fix_far(jump, trace_entry(trace, builder->depth));
    else
        builder_exit(builder, jump, pc, EXIT_BRANCH);
}

void builder_leave_for(struct builder *builder, uintptr_t pc)
{
    builder_stand_at(builder, pc);
    builder_link(builder, emit_jump(builder->code), pc);
}

void builder_write_stubs(struct builder *builder, uint32_t first)
{
    for (uint32_t number = first; number < builder->engine->exit_count; number++) {
        struct exit *exit = &builder->engine->exits[number];
        exit->stub = builder->code->next;
        emit_fix_far(exit->jump, exit->stub);
        builder_stand_at(builder, exit->pc);
        /* These two leave room for the far jump that linking may put here. */
        emit_store_constant(builder->code, ENGINE_FIELD(exit), (int32_t)number, 4);
        emit_jump_through(builder->code, ENGINE_FIELD(leave));
    }
}

/* Writes the rest of a RIP-relative instruction, from its displacement on. */
static void finish_copy(struct builder *builder, const struct instruction *instruction,
                        int32_t displacement)
{
    size_t rest = instruction->relative.modrm_offset + 1U + sizeof displacement;
    emit_bytes(builder->code, &displacement, sizeof displacement);
    emit_bytes(builder->code, instruction->bytes + rest, instruction->length - rest);
    builder_step_done(builder, instruction_end(instruction));
}

static enum reg free_base(const struct builder *builder, const struct instruction *instruction)
{
    unsigned taken = instruction->registers | REGISTER_BIT(RSP) | REGISTER_BIT(R12) |
                     REGISTER_BIT(builder->log_pointer);
    enum reg reg = instruction->relative.extends_base ? R8 : RAX;
    while (taken & REGISTER_BIT(reg))
        reg++;
    return reg;
}

/* mov reg, address; then the instruction with [reg] for its operand */
static void copy_through_register(struct builder *builder, const struct instruction *instruction)
{
    size_t modrm_offset = instruction->relative.modrm_offset;
    enum reg reg = free_base(builder, instruction);
    uint8_t modrm = emit_modrm_with_base(instruction->bytes[modrm_offset], reg);
    if (reg != builder->scratch)
        builder_spill(builder, reg);
    emit_constant(builder->code, reg, instruction->relative.address);
    emit_bytes(builder->code, instruction->bytes, modrm_offset);
    emit_bytes(builder->code, &modrm, 1);
    finish_copy(builder, instruction, 0);
    if (reg != builder->scratch)
        builder_restore(builder, reg);
}

/* lea scratch, [return address]; push scratch */
static void push_return_address(struct builder *builder, const struct instruction *call)
{
    enum reg scratch = builder_take_scratch(builder);
    emit_constant(builder->code, scratch, instruction_end(call));
    emit_push(builder->code, scratch);
    builder_step_done(builder, call->target);
    builder_drop_scratch(builder);
}

void builder_copy(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = builder->code;
    size_t modrm_offset = instruction->relative.modrm_offset;
    uintptr_t address = instruction->relative.address;
    if (instruction->flow == FLOW_JUMP) {
        builder_step_done(builder, instruction->target);
    } else if (instruction->flow == FLOW_CALL) {
        push_return_address(builder, instruction);
    } else if (modrm_offset == 0) {
        emit_bytes(code, instruction->bytes, instruction->length);
        builder_step_done(builder, instruction_end(instruction));
    } else if (emit_can_reach(code->next, address)) {
        uintptr_t end = (uintptr_t)code->next + instruction->length;
        emit_bytes(code, instruction->bytes, modrm_offset + 1);
        finish_copy(builder, instruction, (int32_t)(address - end));
    } else if (address <= INT32_MAX && !instruction->relative.extends_index &&
               instruction->length < MAX_INSTRUCTION_LENGTH) {
        emit_bytes(code, instruction->bytes, modrm_offset);
        emit_modrm_absolute(code, instruction->bytes[modrm_offset]);
        finish_copy(builder, instruction, (int32_t)address);
    } else {
        copy_through_register(builder, instruction);
    }
}
