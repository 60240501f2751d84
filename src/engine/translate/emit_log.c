#include "engine/translate/emit_log.h"

#include "model/predictor.h"

static struct block *current_block(const struct builder *builder)
{
    return &builder->table->blocks[builder->emitter.now.block];
}

static struct access *latest_access(const struct builder *builder)
{
    return &builder->table->accesses[builder->table->access_count - 1];
}

/* Returns the first. */
static unsigned take_words(struct builder *builder, unsigned count)
{
    struct block *block = current_block(builder);
    block->words += count;
    if (block->access_count)
        latest_access(builder)->words += count;
    return block->words - count;
}

static void log_constant(struct builder *builder, uint64_t value)
{
    arch_log_constant(&builder->emitter, take_words(builder, 1), value);
}

static struct access *add_access(struct builder *builder, struct access access)
{
    struct block *block = current_block(builder);
    access.word = block->words;
    uint32_t number = builder->table->access_count++;
    block->access_count++;
    *latest_access(builder) = access;
    if (access.form != FORM_PLAIN)
        log_constant(builder, word_of_complex(number));
    return latest_access(builder);
}

void emit_log_begin(struct builder *builder)
{
    /* A block that is written more than once describes its accesses afresh each time. */
    struct block *block = current_block(builder);
    builder->table->access_count -= block->access_count;
    block->first_access = builder->table->access_count;
    block->access_count = block->words = 0;
    builder->emitter.now.is_logged = false;
    emitter_mark(&builder->emitter);
}

static void log_fetch(struct builder *builder, uintptr_t address, unsigned step)
{
    if (address / L1_LINE_SIZE == builder->fetched_line)
        return; /* only the first fetch from a line can miss */
    builder->fetched_line = address / L1_LINE_SIZE;
    if (builder->instrumentation->fetches == FETCHES_MARKED) {
        mark_sites_emit(&builder->translator->mark_sites, &builder->emitter,
                        &builder->translator->raw->code_marks, address);
        return;
    }
    add_access(
        builder,
        (struct access){.origin = address, .size = 1, .kind = ACCESS_FETCH, .step = (uint8_t)step});
    log_constant(builder, word_of_fetch(address));
}

void emit_log_fetches(struct builder *builder, const struct basic_block *block)
{
    if (builder->instrumentation->fetches == FETCHES_UNSEEN)
        return;
    for (unsigned i = 0; i < block->count; i++) {
        log_fetch(builder, block->instructions[i].pc, i);
        log_fetch(builder, instruction_end(&block->instructions[i]) - 1, i);
    }
}

static void log_lanes(struct builder *builder, const struct memory_operand *operand,
                      struct access *access)
{
    access->origin = (uint64_t)operand->address.displacement;
    access->lanes.count = operand->lanes.count;
    access->lanes.has_wide_indexes = operand->lanes.index_size == 8;
    access->lanes.mask_is_vector = operand->lanes.mask_is_vector;
    access->lanes.scale = operand->address.scale;
    if (!arch_log_lanes(&builder->emitter,
                        take_words(builder, 2 + LANE_INDEX_WORDS + LANE_MASK_WORDS), operand))
        builder->failure = "the engine cannot record the addresses of a gather or scatter";
}

static void log_string(struct builder *builder, const struct instruction *instruction,
                       struct access *access)
{
    access->string.count = instruction->memory_count;
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        const struct memory_operand *operand = &instruction->memory[i];
        access->string.registers[i] = operand->address.base;
        access->string.kinds[i] = operand->access;
        arch_log_register(&builder->emitter, take_words(builder, 2), operand->address.base);
    }
    access->string.has_origin = instruction->memory[0].address.origin != FROM_ZERO;
    if (access->string.has_origin)
        arch_log_origin(&builder->emitter, take_words(builder, 1),
                        instruction->memory[0].address.origin);
    builder->emitter.now.in_string = true;
    emitter_mark(&builder->emitter);
}

void emit_log_finish_string(struct builder *builder)
{
    const struct access *access = latest_access(builder);
    for (unsigned i = 0; i < access->string.count; i++)
        arch_log_register(&builder->emitter, access->word + 2 + 2 * i, access->string.registers[i]);
    builder->emitter.now.in_string = false;
    emitter_mark(&builder->emitter);
}

static uint8_t label_of(const struct instrumentation *instrumentation,
                        const struct memory_operand *operand)
{
    enum access_kind kind = instrumentation->labels_writes ? operand->access : ACCESS_READ;
    return word_label_for(kind, operand->size);
}

static enum access_form form_of(const struct instruction *instruction,
                                const struct memory_operand *operand)
{
    return operand->is_plain         ? FORM_PLAIN
           : instruction->repeats    ? FORM_STRING
           : operand->lanes.count    ? FORM_LANES
           : operand->has_bit_offset ? FORM_BIT
                                     : FORM_WIDE;
}

void emit_log_operands(struct builder *builder, const struct instruction *instruction,
                       unsigned step, const bool is_redundant[MAX_MEMORY_OPERANDS])
{
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        const struct memory_operand *operand = &instruction->memory[i];
        if (is_redundant[i])
            continue;
        struct access *access =
            add_access(builder, (struct access){.size = operand->size,
                                                .form = form_of(instruction, operand),
                                                .kind = operand->access,
                                                .step = (uint8_t)step,
                                                .is_32_bit = operand->address.is_32_bit});
        if (access->form == FORM_STRING) {
            log_string(builder, instruction, access);
            return;
        }
        if (access->form == FORM_PLAIN)
            arch_log_access(&builder->emitter, take_words(builder, 1), operand,
                            label_of(builder->instrumentation, operand));
        else if (access->form == FORM_LANES)
            log_lanes(builder, operand, access);
        else
            arch_log_address(&builder->emitter, take_words(builder, 1), operand);
        if (access->form == FORM_BIT)
            arch_log_register(&builder->emitter, take_words(builder, 1), operand->bit_offset);
    }
}

/* It passes for an access, so that it is taken back if a signal comes first. */
void emit_log_branch(struct builder *builder, const struct basic_block *block)
{
    const struct instruction *branch = basic_block_last(block);
    add_access(builder, (struct access){.kind = ACCESS_READ, .step = (uint8_t)(block->count - 1)});
    log_constant(builder, word_of_branch(predictor_outcome(branch->pc, 0)));
    arch_log_direction(&builder->emitter, latest_access(builder)->word, branch);
}

void emit_log_loop_branch(struct builder *builder, const struct basic_block *block, unsigned taken)
{
    if (!builder->instrumentation->logs_branches)
        return;
    arch_log_constant(&builder->emitter, 0,
                      word_of_branch(predictor_outcome(basic_block_last(block)->pc, taken)));
    arch_log_advance(&builder->emitter, 1);
}

void emit_log_finish(struct builder *builder)
{
    unsigned words = current_block(builder)->words;
    if (words == 0)
        return;
    arch_log_advance(&builder->emitter, words);
    builder->emitter.now.is_logged = true;
    emitter_mark(&builder->emitter);
}

void emit_log_strides(struct builder *builder)
{
    const struct block *block = current_block(builder);
    arch_log_constant(
        &builder->emitter, 0,
        word_of_strides(block->access_count, block->access_count * block->iterations));
    emit_log_finish(builder);
}
