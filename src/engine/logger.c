#include "engine/logger.h"

#include "engine/strides.h"

enum { PREFETCH_WORDS = 64 };

static struct block *current_block(const struct builder *builder)
{
    return &builder->engine->blocks[builder->now.block];
}

static struct address word_at(const struct builder *builder, unsigned word)
{
    return address_of(SEGMENT_NONE, builder->log_pointer, (int64_t)sizeof(uint64_t) * word);
}

static struct address take_words(struct builder *builder, unsigned count)
{
    struct block *block = current_block(builder);
    block->words += count;
    if (block->access_count)
        builder->engine->accesses[builder->engine->access_count - 1].words += count;
    return word_at(builder, block->words - count);
}

static void log_register(struct builder *builder, enum reg reg)
{
    emit_store(builder->code, take_words(builder, 1), reg);
}

static void log_constant(struct builder *builder, uint64_t value)
{
    if ((int64_t)value == (int32_t)value) {
        emit_store_constant(builder->code, take_words(builder, 1), (int32_t)value, 8);
    } else {
        emit_constant(builder->code, builder->scratch, value);
        log_register(builder, builder->scratch);
    }
}

/* Leaves out the segment's base. */
static void log_address(struct builder *builder, struct address address)
{
    if (address.base == NO_REGISTER && address.index == NO_REGISTER) {
        log_constant(builder, (uint64_t)address.displacement);
    } else if (address.index == NO_REGISTER && !address.displacement && !address.is_32_bit) {
        log_register(builder, address.base);
    } else {
        emit_address(builder->code, builder->scratch, address);
        log_register(builder, builder->scratch);
    }
}

static struct access *add_access(struct builder *builder, struct access access)
{
    struct engine *engine = builder->engine;
    struct block *block = current_block(builder);
    access.word = block->words;
    uint32_t number = engine->access_count++;
    block->access_count++;
    engine->accesses[number] = access;
    if (access.form != ACCESS_PLAIN)
        log_constant(builder, word_of_complex(number));
    return &engine->accesses[number];
}

void logger_begin(struct builder *builder)
{
    /* A block that is written more than once describes its accesses afresh each time. */
    struct block *block = current_block(builder);
    builder->engine->access_count -= block->access_count;
    block->first_access = builder->engine->access_count;
    block->access_count = block->words = 0;
    builder->now.is_logged = false;
    builder_mark(builder);
    if (builder->recipe->logs_records)
        log_constant(builder, builder->now.block);
}

static void log_fetch(struct builder *builder, uintptr_t address, unsigned step)
{
    if (address / ENGINE_L1_LINE_SIZE == builder->fetched_line)
        return; /* only the first fetch from a line can miss */
    builder->fetched_line = address / ENGINE_L1_LINE_SIZE;
    if (builder->recipe->fetches == FETCHES_MARKED) {
        const uint8_t *mark = code_marks_find(&builder->engine->code_marks, address);
        emit_store_constant(builder->code, builder_address_of(builder, mark), MARKED, 1);
        return;
    }
    add_access(
        builder,
        (struct access){.origin = address, .size = 1, .kind = ENGINE_FETCH, .step = (uint8_t)step});
    log_constant(builder, word_of_fetch(address));
}

void logger_fetches(struct builder *builder, const struct source_block *source)
{
    for (unsigned i = 0; builder->recipe->fetches != FETCHES_UNSEEN && i < source->count; i++) {
        log_fetch(builder, source->instructions[i].pc, i);
        log_fetch(builder, instruction_end(&source->instructions[i]) - 1, i);
    }
}

static void log_lanes(struct builder *builder, const struct memory_operand *operand,
                      struct access *access)
{
    access->origin += (uint64_t)operand->address.displacement;
    access->lanes.count = operand->lanes.count;
    access->lanes.has_wide_indexes = operand->lanes.index_size == 8;
    access->lanes.mask_is_vector = operand->lanes.mask_is_vector;
    access->lanes.scale = operand->address.scale;
    log_address(builder, address_of(SEGMENT_NONE, operand->address.base, 0));
    if (!emit_store_vector(builder->code, take_words(builder, LANE_INDEX_WORDS),
                           operand->lanes.index_register) ||
        !emit_store_vector(builder->code, take_words(builder, LANE_MASK_WORDS),
                           operand->lanes.mask_register))
        builder->failure = "the engine cannot record the addresses of a gather or scatter";
}

static uint64_t segment_origin(const struct builder *builder, struct address address)
{
    return address.segment == SEGMENT_FS ? builder->engine->thread_pointer : 0;
}

static void log_string(struct builder *builder, const struct instruction *instruction,
                       struct access *access)
{
    access->string.count = instruction->memory_count;
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        const struct memory_operand *operand = &instruction->memory[i];
        access->origin |= segment_origin(builder, operand->address);
        access->string.registers[i] = operand->address.base;
        access->string.kinds[i] = operand->access;
        emit_store(builder->code, take_words(builder, 2), operand->address.base);
    }
    builder->now.in_string = true;
    builder_mark(builder);
}

void logger_finish_string(struct builder *builder)
{
    const struct access *access = &builder->engine->accesses[builder->engine->access_count - 1];
    for (unsigned i = 0; i < access->string.count; i++)
        emit_store(builder->code, word_at(builder, access->word + 2 + 2 * i),
                   access->string.registers[i]);
    builder->now.in_string = false;
    builder_mark(builder);
}

/* A record's words need no labels, since replay knows its accesses. */
static uint8_t label_of(const struct recipe *recipe, const struct memory_operand *operand)
{
    enum engine_access kind = recipe->labels_writes ? operand->access : ENGINE_READ;
    return recipe->logs_records ? 0 : word_label_for(kind, operand->size);
}

static void log_plain(struct builder *builder, const struct memory_operand *operand)
{
    struct address address = operand->address;
    uint8_t label = label_of(builder->recipe, operand);
    if (address.base == NO_REGISTER) {
        address.displacement += (int64_t)segment_origin(builder, address);
    } else if (address.segment == SEGMENT_FS) {
        emit_constant(builder->code, builder->scratch, segment_origin(builder, address));
        address.index = builder->scratch;
        address.scale = 1;
    }
    log_address(builder, address);
    if (label || operand->may_be_masked) {
        struct address top_byte = word_at(builder, current_block(builder)->words);
        top_byte.displacement--;
        emit_store_constant(builder->code, top_byte, label, 1);
    }
}

static void log_wide(struct builder *builder, const struct memory_operand *operand)
{
    struct address address = operand->address;
    if (operand->adds_al) {
        emit_low_byte(builder->code, builder->scratch, RAX);
        address.index = builder->scratch;
    }
    log_address(builder, address);
}

void logger_operands(struct builder *builder, const struct instruction *instruction, unsigned step,
                     const bool is_needless[MAX_MEMORY_OPERANDS])
{
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        const struct memory_operand *operand = &instruction->memory[i];
        if (is_needless[i])
            continue;
        struct access *access =
            add_access(builder, (struct access){.origin = segment_origin(builder, operand->address),
                                                .size = operand->size,
                                                .form = operand->is_plain      ? ACCESS_PLAIN
                                                        : instruction->repeats ? ACCESS_STRING
                                                        : operand->lanes.count ? ACCESS_LANES
                                                                               : ACCESS_WIDE,
                                                .kind = operand->access,
                                                .step = (uint8_t)step});
        if (access->form == ACCESS_STRING) {
            log_string(builder, instruction, access);
            return;
        }
        if (access->form == ACCESS_PLAIN)
            log_plain(builder, operand);
        else if (access->form == ACCESS_LANES)
            log_lanes(builder, operand, access);
        else
            log_wide(builder, operand);
    }
}

void logger_finish(struct builder *builder)
{
    unsigned words = current_block(builder)->words;
    if (words == 0)
        return;
    emit_address(builder->code, builder->log_pointer, word_at(builder, words));
    builder->now.is_logged = true;
    builder_mark(builder);
}

void logger_share_strides(struct engine *engine, uint32_t block, uint32_t other)
{
    engine->blocks[block].first_access = engine->blocks[other].first_access;
    engine->blocks[block].access_count = engine->blocks[other].access_count;
    engine->blocks[block].words = 1;
    engine->blocks[block].is_strided = true;
}

void logger_strides(struct builder *builder)
{
    const struct block *block = current_block(builder);
    uint64_t word = strides_word(block->access_count, block->access_count * block->rounds);
    emit_store_constant(builder->code, word_at(builder, 0), (int32_t)word, 8);
    logger_finish(builder);
}

/* The top byte of the distance from the limit, in 32 bits, is all ones and then zero. */
struct near_fixup logger_branch_if_full(struct builder *builder)
{
    struct code *code = builder->code;
    uintptr_t limit = (uintptr_t)(builder->engine->log + LOG_WORDS);
    emit_store(code, ENGINE_FIELD(log_next), builder->log_pointer);
    emit_prefetch(code, word_at(builder, PREFETCH_WORDS)); /* processors do that only for loads */
    emit_address(code, RCX, address_of(SEGMENT_NONE, builder->log_pointer, (int32_t)-limit));
    emit_swap_bytes(code, RCX);
    emit_low_byte(code, RCX, RCX);
    return emit_branch_if_rcx_zero(code);
}
