#include "engine/translate/emit_block.h"

#include <string.h>

#include "engine/translate/access_patterns.h"
#include "engine/translate/budget.h"
#include "engine/translate/emit_log.h"

void emit_count(struct builder *builder, bool flags_are_free)
{
    struct raw_counts *raw = &builder->translator->raw->counts;
    uint32_t block = builder->emitter.now.block;
    if (builder->instrumentation->uses_classes) {
        unsigned class =
            weight_classes_find(builder->translator->classes, &builder->table->weights[block],
                                builder->instrumentation->counters, block);
        builder->table->blocks[block].weight_class = (uint16_t) class;
        if (class != NO_CLASS) {
            arch_emit_count(&builder->emitter, &raw->by_class[class], 1, flags_are_free);
            return;
        }
    }
    bool is_held = instrumentation_only_counts_instructions(builder->instrumentation);
    for (engine_mask left = builder->instrumentation->counters; left; left &= left - 1) {
        int counter = __builtin_ctzll(left);
        int amount = builder->table->weights[block].of[counter];
        if (amount)
            arch_emit_count(&builder->emitter,
                            &raw->running[counter][is_held ? 0 : block % STRIPES], amount,
                            flags_are_free);
    }
}

/* The instruction before which the flags are free, or block->count if there is none. */
static unsigned place_to_count(const struct basic_block *block)
{
    unsigned place = 0;
    while (place < block->count && !block->instructions[place].overwrites_flags)
        place++;
    return place;
}

/* The block has one instruction. If that is a transfer, only the arming comes here. */
static void emit_rseq_step(struct builder *builder, const struct basic_block *block)
{
    const struct translator *translator = builder->translator;
    const struct rseq_step step = {
        .instruction = block->instructions,
        .copies = basic_block_in_body(block, 0),
        .cell = (uintptr_t)translator->rseq.cell,
        .abort = builder->section->abort,
    };
    struct branch aborted = {0};
    if (translator->rseq.cell)
        aborted = arch_emit_rseq_step(&builder->emitter, &step);
    if (aborted.site)
        builder_link(builder, aborted, step.abort);
    else
        builder->failure = "the program has a restartable sequence that the engine cannot follow";
}

void emit_body(struct builder *builder, const struct basic_block *block, unsigned parts)
{
    const struct instrumentation *instrumentation = builder->instrumentation;
    bool logs_data = instrumentation->logs_data && (parts & BODY_DATA);
    struct redundant_accesses redundant = {0};
    if (logs_data)
        access_patterns_find_redundant(block, &redundant);
    bool logs_branch = instrumentation->logs_branches && (parts & BODY_BRANCH) && block->count &&
                       basic_block_last(block)->flow == FLOW_BRANCH;
    bool logs = logs_data || logs_branch;
    if (logs)
        emit_log_begin(builder);
    if (parts & BODY_STRIDES)
        emit_log_strides(builder);
    if (parts & BODY_FETCHES)
        emit_log_fetches(builder, block);

    unsigned place = place_to_count(block);
    if ((parts & BODY_COUNT) && place == block->count)
        emit_count(builder, false);
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        if ((parts & BODY_COUNT) && i == place)
            emit_count(builder, true);
        if (logs_data)
            emit_log_operands(builder, instruction, i, redundant.of[i]);
        /* Early, so that a comparison stays next to its branch. */
        if (logs && !logs_branch && i + 2 == block->count && instruction->overwrites_flags &&
            basic_block_last(block)->flow == FLOW_BRANCH)
            emit_log_finish(builder);
        if (builder->section)
            emit_rseq_step(builder, block);
        else if (basic_block_in_body(block, i))
            arch_emit_copy(&builder->emitter, instruction);
        if (logs_data && instruction->repeats)
            emit_log_finish_string(builder);
    }
    if (logs_branch)
        emit_log_branch(builder, block);
    if (logs && !builder->emitter.now.is_logged)
        emit_log_finish(builder);
}

/* Leaves for the dispatcher if the code is no longer what `block` holds, which has no jumps. */
static void emit_code_check(struct builder *builder, const struct basic_block *block)
{
    uint8_t bytes[BLOCK_STEPS * MAX_INSTRUCTION_LENGTH];
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        memcpy(bytes + (instruction->pc - block->pc), instruction->bytes, instruction->length);
    }
    builder_check_code(builder, bytes, instruction_end(basic_block_last(block)) - block->pc);
}

/* Leaves for the dispatcher, before a system call is counted, if the engine must see it. */
static void emit_call_filter(struct builder *builder, const struct instruction *call)
{
    const uint8_t *stops = builder->translator->call_filter;
    if (builder->translator->has_called)
        arch_emit_set_byte(&builder->emitter, builder->translator->has_called, 1);
    struct branch stopped =
        stops ? arch_emit_call_filter(&builder->emitter, stops) : arch_emit_jump(&builder->emitter);
    struct exit *exit = builder_exit(builder, stopped, call->pc, EXIT_SYSTEM_CALL);
    exit->number = builder->emitter.now.block;
    exit->amount = call->length;
}

/* The block that a branch falls into is always the next to be numbered. */
static void emit_transfer(struct builder *builder, const struct instruction *last)
{
    builder->emitter.code->is_bound |= last->is_breakpoint; /* which a tracer may have put there */
    struct branch direct = arch_emit_transfer(&builder->emitter, last, builder->table->count);
    if (direct.site)
        builder_link(builder, direct, last->target);
    if (arch_changes_rights(last))
        builder_exit(builder, arch_emit_jump(&builder->emitter), instruction_end(last), EXIT_ASKED);
    if (last->flow == FLOW_SYSCALL && builder->translator->has_returned)
        arch_emit_set_byte(&builder->emitter, builder->translator->has_returned, 1);
    if (last->flow == FLOW_SYSCALL && builder->translator->stops_after_call)
        builder_leave_if(builder, builder->translator->stops_after_call, instruction_end(last));
}

void emit_block(struct builder *builder, const struct basic_block *block, bool follows_not_taken)
{
    struct emitter *emitter = &builder->emitter;
    emitter_enter(emitter, block_table_add(builder->table, block, follows_not_taken), block->pc, 0);
    if (block->count && builder->is_checked)
        emit_code_check(builder, block);
    budget_leave(builder, budget_emit_check(builder, block, emitter->now.block, 1),
                 emitter->now.block);
    if (block->count && basic_block_last(block)->flow == FLOW_SYSCALL)
        emit_call_filter(builder, basic_block_last(block));

    /* Without free flags, it is counted while no register is lent. */
    bool is_counted_inside = !builder->section && place_to_count(block) < block->count;
    if (!is_counted_inside && !builder->section)
        emit_count(builder, false);
    arch_lend_registers(emitter, block->registers);
    emit_body(builder, block,
              BODY_FETCHES | BODY_DATA | BODY_BRANCH | (is_counted_inside ? BODY_COUNT : 0));
    arch_take_registers_back(emitter, block->written);
    if (builder->section)
        emit_count(builder, false);
    arch_emit_release(emitter);
    if (block->count)
        emit_transfer(builder, basic_block_last(block));
}
