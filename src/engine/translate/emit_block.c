#include "engine/translate/emit_block.h"

#include <string.h>

#include "engine/translate/access_patterns.h"
#include "engine/translate/emit_log.h"

void emit_count(struct builder *builder, bool flags_are_free)
{
    struct raw_data *raw = builder->translator->raw;
    uint32_t block = builder->emitter.now.block;
    if (builder->instrumentation->counts_blocks) {
        arch_emit_count(&builder->emitter, &raw->block_counts[block], 1, flags_are_free);
        return;
    }
    for (engine_mask left = builder->instrumentation->counters; left; left &= left - 1) {
        int counter = __builtin_ctzll(left);
        int amount = builder->table->weights[block].of[counter];
        if (amount)
            arch_emit_count(&builder->emitter, &raw->running[counter][block % STRIPES], amount,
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
        .cell = (intptr_t)((uintptr_t)translator->rseq.cell - translator->thread_pointer),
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
    if (logs_data && !instrumentation->logs_records)
        access_patterns_find_redundant(block, &redundant);
    bool logs = instrumentation_logs(instrumentation) && (parts & BODY_DATA);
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
        if (logs && i + 2 == block->count && instruction->overwrites_flags &&
            basic_block_last(block)->flow == FLOW_BRANCH)
            emit_log_finish(builder);
        if (builder->section)
            emit_rseq_step(builder, block);
        else if (basic_block_in_body(block, i))
            arch_emit_copy(&builder->emitter, instruction);
        if (logs_data && instruction->repeats)
            emit_log_finish_string(builder);
    }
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
    struct branch changed = arch_emit_code_check(
        &builder->emitter, bytes, instruction_end(basic_block_last(block)) - block->pc,
        &builder->trace->guard);
    builder_exit(builder, changed, block->pc, EXIT_CODE_CHANGED)->block =
        builder->emitter.now.block;
}

/* Leaves for the dispatcher, before a system call is counted, if the engine must see it. */
static void emit_call_filter(struct builder *builder, const struct instruction *call)
{
    struct branch stopped =
        arch_emit_call_filter(&builder->emitter, builder->translator->call_filter);
    struct exit *exit = builder_exit(builder, stopped, call->pc, EXIT_SYSTEM_CALL);
    exit->block = builder->emitter.now.block;
    exit->length = call->length;
}

/* The block that a branch falls into is always the next to be numbered. */
static void emit_transfer(struct builder *builder, const struct instruction *last)
{
    struct branch direct = arch_emit_transfer(&builder->emitter, last, builder->table->count);
    if (direct.site)
        builder_link(builder, direct, last->target);
}

void emit_block(struct builder *builder, const struct basic_block *block, bool follows_not_taken,
                bool checks_code)
{
    struct emitter *emitter = &builder->emitter;
    emitter_enter(emitter, block_table_add(builder->table, block, follows_not_taken), block->pc, 0);
    if (block->count && checks_code)
        emit_code_check(builder, block);
    if (block->count && basic_block_last(block)->flow == FLOW_SYSCALL)
        emit_call_filter(builder, basic_block_last(block));

    /* Without free flags, it is counted while no register is lent. */
    bool is_counted_inside = !builder->section && place_to_count(block) < block->count;
    if (!is_counted_inside && !builder->section)
        emit_count(builder, false);
    arch_lend_registers(emitter, block->registers);
    emit_body(builder, block, BODY_FETCHES | BODY_DATA | (is_counted_inside ? BODY_COUNT : 0));
    arch_take_registers_back(emitter, block->written);
    if (builder->section)
        emit_count(builder, false);
    if (block->count)
        emit_transfer(builder, basic_block_last(block));
}
