#include "engine/control.h"

#include <string.h>

#include "engine/logger.h"

static void jump_to_scratch(struct builder *builder)
{
    builder->now.pc_is_in_r11 = true;
    builder_step_done(builder, 0);
    struct address entry = ENGINE_FIELD(lookup);
    entry.index = RCX;
    entry.scale = sizeof(void *);
    emit_low_word(builder->code, RCX, SCRATCH);
    emit_jump_through(builder->code, entry);
}

static void load_anywhere(struct code *code, enum reg to, struct address from, unsigned size)
{
    if (!emit_can_address(code, from)) {
        emit_constant(code, to, (uint64_t)from.displacement);
        from = address_of(from.segment, to, 0);
    }
    emit_load(code, to, from, size);
}

/* Where the application's `reg` can be had: in itself, or else loaded into `*spare`. */
static enum reg value_of(struct builder *builder, enum reg reg, enum reg *spare)
{
    if (!(recipe_registers(builder->recipe) & REGISTER_BIT(reg)))
        return reg;
    enum reg place = *spare;
    emit_load(builder->code, place, builder_slot(reg), 8);
    *spare = RCX; /* free, if an address has two of the engine's registers */
    return place;
}

static void load_target(struct builder *builder, const struct instruction *instruction)
{
    enum reg spare = SCRATCH;
    struct address address = instruction->target_address;
    builder_spill(builder, RCX);
    if (instruction->target_register == NO_REGISTER) {
        address.base = value_of(builder, address.base, &spare);
        address.index = value_of(builder, address.index, &spare);
        load_anywhere(builder->code, SCRATCH, address, 8);
    } else if (value_of(builder, instruction->target_register, &spare) != SCRATCH) {
        emit_move(builder->code, SCRATCH, instruction->target_register);
    }
}

static void translate_return(struct builder *builder, const struct instruction *instruction)
{
    builder_spill(builder, RCX);
    if (instruction->popped_bytes == 0) {
        emit_pop(builder->code, SCRATCH);
    } else {
        emit_load(builder->code, SCRATCH, address_of(SEGMENT_NONE, RSP, 0), 8);
        emit_address(builder->code, RSP,
                     address_of(SEGMENT_NONE, RSP, 8 + instruction->popped_bytes));
    }
    jump_to_scratch(builder);
}

/* loop taken; jmp short on; taken: jmp target; on: */
static void translate_count_branch(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = builder->code;
    emit_bytes(code, instruction->bytes, instruction->length);
    struct near_fixup taken = {code->next - 1};
    /* The block that a branch falls into is always the next to be numbered. */
    builder_enter(builder, builder->engine->block_count, instruction_end(instruction), 0);
    struct near_fixup on = emit_short_jump(code);
    emit_fix_near(taken, code->next);
    builder_leave_for(builder, instruction->target);
    emit_fix_near(on, code->next);
}

/* For an instruction after which the kernel or a hypervisor may look at any register. */
static void copy_with_all_registers(struct builder *builder, const struct instruction *instruction)
{
    bool logs = recipe_logs(builder->recipe);
    if (logs) {
        emit_store(builder->code, ENGINE_FIELD(log_next), LOG_POINTER);
        builder->log_pointer = NO_REGISTER;
        builder_restore(builder, LOG_POINTER);
    }
    builder_restore(builder, SCRATCH);
    builder->scratch = NO_REGISTER;
    builder_copy(builder, instruction);
    builder->scratch = SCRATCH;
    if (instruction->flow == FLOW_SYSCALL) /* as the processor leaves it */
        emit_constant(builder->code, RCX, instruction_end(instruction));
    builder_spill(builder, SCRATCH);
    if (logs) {
        builder_spill(builder, LOG_POINTER);
        emit_load(builder->code, LOG_POINTER, ENGINE_FIELD(log_next), 8);
        builder->log_pointer = LOG_POINTER;
        builder_mark(builder);
    }
}

void control_transfer(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = builder->code;
    switch (instruction->flow) {
    case FLOW_NEXT:
        break;
    case FLOW_OPAQUE:
    case FLOW_TRAP:
    case FLOW_SYSCALL:
        copy_with_all_registers(builder, instruction);
        break;
    case FLOW_BRANCH:
        builder_link(builder, emit_branch(code, instruction->condition), instruction->target);
        break;
    case FLOW_COUNT_BRANCH:
        translate_count_branch(builder, instruction);
        break;
    case FLOW_JUMP:
    case FLOW_CALL:
        builder_copy(builder, instruction);
        builder_link(builder, emit_jump(code), instruction->target);
        break;
    case FLOW_INDIRECT_JUMP:
        load_target(builder, instruction);
        jump_to_scratch(builder);
        break;
    case FLOW_INDIRECT_CALL:
        load_target(builder, instruction);
        emit_constant(code, RCX, instruction_end(instruction));
        emit_push(code, RCX);
        jump_to_scratch(builder);
        break;
    case FLOW_RETURN:
        translate_return(builder, instruction);
        break;
    }
}

void control_filter_system_call(struct builder *builder, const struct instruction *call)
{
    struct code *code = builder->code;
    struct address flag = ENGINE_FIELD(stops_at_system_call);
    flag.base = RCX; /* free, because the system call overwrites it */
    emit_low_word(code, RCX, RAX);
    emit_load(code, RCX, flag, 1);
    struct near_fixup passes = emit_branch_if_rcx_zero(code);
    struct exit *exit = builder_exit(builder, emit_jump(code), call->pc, EXIT_SYSTEM_CALL);
    exit->block = builder->now.block;
    exit->length = call->length;
    emit_fix_near(passes, code->next);
}

/* mov rcx, -value; lea rcx, [rcx + r11]; jrcxz: a comparison that leaves the flags alone */
static struct near_fixup branch_if_scratch_is(struct code *code, uint64_t value)
{
    if (value <= INT32_MAX) {
        emit_address(code, RCX, address_of(SEGMENT_NONE, SCRATCH, -(int64_t)value));
    } else {
        emit_constant(code, RCX, -value);
        emit_address(code, RCX, (struct address){.base = RCX, .index = SCRATCH, .scale = 1});
    }
    return emit_branch_if_rcx_zero(code);
}

/* A way to the dispatcher that a short branch can reach, from code that has RCX spilled. */
static struct exit *write_way_out(struct builder *builder, enum exit_kind kind)
{
    builder->now.spilled |= REGISTER_BIT(RCX);
    builder_mark(builder);
    builder_restore(builder, RCX);
    return builder_exit(builder, emit_jump(builder->code), builder->now.pc, kind);
}

/* With RCX spilled, jumps to `differs` unless the memory has these bytes. Each load is aligned,
 * since the program may have asked for that to be checked, and so none crosses into a page that is
 * gone. */
static void compare_memory(struct code *code, uintptr_t address, const uint8_t *bytes,
                           size_t length, const uint8_t *differs)
{
    for (unsigned width; length > 0; address += width, bytes += width, length -= width) {
        for (width = sizeof(uint64_t); address % width || width > length;)
            width /= 2;
        uint64_t expected = 0;
        memcpy(&expected, bytes, width);
        load_anywhere(code, SCRATCH, address_of(SEGMENT_NONE, NO_REGISTER, (int64_t)address),
                      width);
        struct near_fixup same = branch_if_scratch_is(code, expected);
        emit_jump_to(code, (uintptr_t)differs, SCRATCH);
        emit_fix_near(same, code->next);
    }
}

/* Puts a landing at the head of its chain. Returns its branch on a match. */
static struct near_fixup write_landing(struct builder *builder, uintptr_t pc)
{
    const void **chain = &builder->engine->lookup[(uint16_t)pc];
    const void *next = *chain;
    *chain = builder->code->next;
    builder->now.spilled |= REGISTER_BIT(RCX);
    builder->now.pc_is_in_r11 = true;
    builder_mark(builder);
    struct near_fixup match = branch_if_scratch_is(builder->code, pc);
    emit_jump_to(builder->code, (uintptr_t)next, RCX);
    builder->now.pc_is_in_r11 = false;
    builder_mark(builder);
    return match;
}

/* Modules reach each other only by indirect branches. The code itself is compared first, since the
 * fingerprint's page may be gone. */
static struct far_fixup write_guarded_landing(struct builder *builder, uintptr_t pc,
                                              struct fingerprint fingerprint)
{
    struct code *code = builder->code;
    const uint8_t *gone = code->next;
    write_way_out(builder, EXIT_MODULE_GONE);
    struct near_fixup match = write_landing(builder, pc);
    emit_fix_near(match, code->next);
    uintptr_t word = pc & -sizeof(uint64_t);
    compare_memory(code, word, (const uint8_t *)word, sizeof(uint64_t), gone);
    compare_memory(code, fingerprint.address, (const uint8_t *)&fingerprint.value,
                   sizeof fingerprint.value, gone);
    return emit_jump(code);
}

void control_write_head(struct builder *builder, struct trace *trace,
                        struct fingerprint fingerprint)
{
    struct code *code = builder->code;
    bool logs = recipe_logs(builder->recipe);
    struct far_fixup passed = {0};
    struct near_fixup match = {0};
    if (trace->is_in_lookup && fingerprint.address)
        passed = write_guarded_landing(builder, trace->pc, fingerprint);
    const uint8_t *full = code->next;
    if (logs)
        write_way_out(builder, EXIT_LOG_FULL);
    if (trace->is_in_lookup && !passed.distance)
        match = write_landing(builder, trace->pc);
    if (logs) {
        builder_stand_at(builder, trace->pc);
        trace->entry = code->next;
        builder_spill(builder, RCX);
    }
    if (match.distance)
        emit_fix_near(match, code->next);
    if (passed.distance)
        emit_fix_far(passed, code->next);
    if (logs)
        emit_fix_near(logger_branch_if_full(builder), full);
    if (logs || trace->is_in_lookup)
        builder_restore(builder, RCX);
    if (!logs)
        trace->entry = code->next;
    trace->check_length = (uint8_t)(code->next - trace->entry);
}

void control_check_source(struct builder *builder, const struct source_block *source)
{
    struct code *code = builder->code;
    uint8_t bytes[BLOCK_STEPS * MAX_INSTRUCTION_LENGTH];
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        memcpy(bytes + (instruction->pc - source->pc), instruction->bytes, instruction->length);
    }

    builder_spill(builder, RCX);
    struct near_fixup start = emit_short_jump(code);
    const uint8_t *changed = code->next;
    write_way_out(builder, EXIT_CODE_CHANGED)->block = builder->now.block;
    emit_fix_near(start, code->next);
    builder->trace->permit = start.distance;
    builder->trace->permit_distance = *start.distance;
    builder->now.spilled |= REGISTER_BIT(RCX);
    builder_mark(builder);
    compare_memory(code, source->pc, bytes, instruction_end(source_last(source)) - source->pc,
                   changed);
    builder_restore(builder, RCX);
}
