#include "engine/translate/emit_loop.h"

#include "engine/translate/access_patterns.h"
#include "engine/translate/emit_block.h"
#include "engine/translate/emit_log.h"

enum { MOST_ITERATIONS = 8, UNROLLED_STEPS = 64, LOGGED_ITERATIONS = 4, LONG_BODY = 12 };

/* Iterations that are written one after another, and counted as one block. */
struct unrolled {
    unsigned iterations;
    uint32_t block;
    struct branch ways_out[MOST_ITERATIONS]; /* by the iterations that are not counted yet */
};

static unsigned least(unsigned one, unsigned other)
{
    return one < other ? one : other;
}

static bool is_straight(const struct basic_block *block)
{
    for (unsigned i = 0; i + 1 < block->count; i++)
        if (block->instructions[i].flow != FLOW_NEXT)
            return false;
    return true;
}

static struct branch emit_way_out(struct builder *builder, const struct basic_block *block)
{
    return arch_emit_branch(&builder->emitter, basic_block_last(block), false);
}

/* The loop's lines are in different sets, so after the first iteration its fetches change nothing.
 */
static void emit_fetches(struct builder *builder, const struct basic_block *block, uint32_t once)
{
    if (builder->instrumentation->fetches == FETCHES_UNSEEN)
        return;
    emitter_enter(&builder->emitter, block_table_add_iterations(builder->table, once, 0, false),
                  block->pc, 0);
    emit_log_begin(builder);
    emit_log_fetches(builder, block);
    emit_log_finish(builder);
}

/* All but the last iteration's branch. */
static void emit_unrolled(struct builder *builder, const struct basic_block *block,
                          struct unrolled *unrolled, unsigned parts)
{
    for (unsigned done = 1; done <= unrolled->iterations; done++) {
        bool is_last = done == unrolled->iterations;
        emitter_enter(&builder->emitter, unrolled->block, block->pc, (done - 1) * block->count);
        emit_body(builder, block, is_last ? parts | BODY_COUNT : parts & ~BODY_STRIDES);
        if (!is_last)
            unrolled->ways_out[done] = emit_way_out(builder, block);
    }
}

static void emit_last_branch(struct builder *builder, const struct basic_block *block,
                             struct unrolled *unrolled)
{
    unrolled->ways_out[0] = emit_way_out(builder, block);
    emitter_enter(&builder->emitter, NO_BLOCK, block->pc, 0);
}

/* Goes round again, unless the log is too full for that. */
static void emit_repeat(struct builder *builder, const struct basic_block *block,
                        const uint8_t *top)
{
    arch_emit_repeat(&builder->emitter, top, builder_log_limit(builder));
    arch_take_registers_back(&builder->emitter, block->written);
    builder_leave_for(builder, block->pc);
}

/* `inside` is the emitter as it was in the loop. The first way out may be fallen into. */
static void emit_ways_out(struct builder *builder, const struct emitter *inside,
                          const struct basic_block *block, const struct unrolled *unrolled)
{
    struct block_table *table = builder->table;
    struct emitter *emitter = &builder->emitter;
    uintptr_t pc = instruction_end(basic_block_last(block));
    for (unsigned done = 0; done < unrolled->iterations; done++) {
        if (unrolled->ways_out[done].site)
            arch_link(unrolled->ways_out[done], emitter->code->next);
        *emitter = *inside;
        uint32_t rest = block_table_add_iterations(table, unrolled->block, done, true);
        if (done && table->blocks[unrolled->block].is_strided)
            block_table_share_strides(table, rest, unrolled->block);
        emitter_enter(emitter, rest, pc, done * block->count);
        arch_take_registers_back(emitter, block->written);
        if (table->blocks[rest].is_strided)
            emit_log_strides(builder);
        emit_count(builder, false);
        builder_leave_for(builder, pc);
    }
}

bool emit_loop(struct builder *builder, const struct basic_block *block)
{
    const struct instrumentation *instrumentation = builder->instrumentation;
    if (instrumentation->logs_records || !basic_block_is_loop(block) || !is_straight(block))
        return false;
    struct block_table *table = builder->table;
    struct emitter *emitter = &builder->emitter;
    uint32_t once = block_table_add(table, block, false);
    emit_fetches(builder, block, once);
    arch_stand_at(emitter, block->pc);
    arch_lend_registers(emitter, block->registers);
    const struct emitter inside = *emitter;

    struct unrolled peeled = {0};
    struct unrolled loop = {.iterations = least(MOST_ITERATIONS, UNROLLED_STEPS / block->count)};
    if (instrumentation->logs_data && access_patterns_are_strided(block)) {
        /* Two give the strides. More spare a short loop the cost of working them out. */
        peeled.iterations = block->count > LONG_BODY ? 2 : LOGGED_ITERATIONS;
        peeled.block = block_table_add_iterations(table, once, peeled.iterations, false);
        emit_unrolled(builder, block, &peeled, BODY_DATA);
        emit_last_branch(builder, block, &peeled);
    } else if (instrumentation->logs_data) {
        loop.iterations = least(least(loop.iterations, 2), BLOCK_LOG_WORDS / block->most_words);
    }

    loop.block = block_table_add_iterations(table, once, loop.iterations, false);
    if (peeled.iterations)
        block_table_share_strides(table, loop.block, peeled.block);
    const uint8_t *top = arch_emit_loop_top(emitter);
    emit_unrolled(builder, block, &loop, peeled.iterations ? BODY_STRIDES : BODY_DATA);
    if (table->blocks[loop.block].words) {
        emit_last_branch(builder, block, &loop);
        emit_repeat(builder, block, top);
    } else {
        arch_link(arch_emit_branch(emitter, basic_block_last(block), true), top);
    }
    emit_ways_out(builder, &inside, block, &loop);
    emit_ways_out(builder, &inside, block, &peeled);
    return true;
}
