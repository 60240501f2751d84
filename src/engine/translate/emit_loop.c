#include "engine/translate/emit_loop.h"

#include "engine/translate/access_patterns.h"
#include "engine/translate/budget.h"
#include "engine/translate/emit_block.h"
#include "engine/translate/emit_log.h"

enum { MOST_ITERATIONS = 8, UNROLLED_STEPS = 64, LOGGED_ITERATIONS = 4, LONG_BODY = 12 };

/* A round of a loop logs a word or two however long it is, and that costs more than a count. */
enum { LOGGED_STEPS = 160 };

/* A count in a register is cheap enough for fewer to do. */
enum { HELD_ITERATIONS = 4 };

/* Iterations that are written one after another, and counted as one block. */
struct unrolled {
    unsigned iterations;
    uint32_t block;
    struct branch unpaid;                    /* see budget.h */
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

/* A short loop that lies in two lines can take twice as long, which unrolling would hide. */
static bool is_split(const struct basic_block *block)
{
    uintptr_t last = instruction_end(basic_block_last(block)) - 1;
    return last - block->pc < L1_LINE_SIZE && last / L1_LINE_SIZE != block->pc / L1_LINE_SIZE;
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
    unrolled->unpaid = budget_emit_check(builder, block, unrolled->block, unrolled->iterations);
    for (unsigned done = 1; done <= unrolled->iterations; done++) {
        bool is_last = done == unrolled->iterations;
        emitter_enter(&builder->emitter, unrolled->block, block->pc,
                      (int)((done - 1) * block->count));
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
    emit_log_loop_branch(builder, block, unrolled->iterations);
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
        emitter_enter(emitter, rest, pc, (int)(done * block->count));
        arch_take_registers_back(emitter, block->written);
        if (table->blocks[rest].is_strided)
            emit_log_strides(builder);
        emit_count(builder, false);
        unsigned taken = (done ? done : unrolled->iterations) - 1;
        arch_stand_at(emitter, pc, 0);
        if (taken)
            emit_log_loop_branch(builder, block, taken);
        emit_log_loop_branch(builder, block, 0);
        builder_leave_for(builder, pc);
    }
    if (!unrolled->unpaid.site)
        return;
    arch_link(unrolled->unpaid, emitter->code->next);
    *emitter = *inside;
    emitter_restate(emitter);
    arch_take_registers_back(emitter, block->written);
    budget_leave(builder, arch_emit_jump(emitter), unrolled->block);
}

bool emit_loop(struct builder *builder, const struct basic_block *block)
{
    const struct instrumentation *instrumentation = builder->instrumentation;
    if (!basic_block_is_loop(block) || !is_straight(block))
        return false;
    struct block_table *table = builder->table;
    struct emitter *emitter = &builder->emitter;
    uint32_t once = block_table_add(table, block, false);
    emit_fetches(builder, block, once);
    arch_stand_at(emitter, block->pc, 0);
    arch_lend_registers(emitter, block->registers);
    const struct emitter inside = *emitter;

    struct unrolled peeled = {0};
    unsigned steps = instrumentation_logs(instrumentation) ? LOGGED_STEPS : UNROLLED_STEPS;
    struct unrolled loop = {.iterations = least(MOST_ITERATIONS, steps / block->count)};
    if (instrumentation->logs_data && access_patterns_are_strided(block)) {
        /* Two give the strides. More spare a short loop the cost of working them out. */
        peeled.iterations = block->count > LONG_BODY ? 2 : LOGGED_ITERATIONS;
        peeled.block = block_table_add_iterations(table, once, peeled.iterations, false);
        emit_unrolled(builder, block, &peeled, BODY_DATA);
        emit_last_branch(builder, block, &peeled);
    } else if (instrumentation_only_counts_instructions(instrumentation)) {
        loop.iterations = least(loop.iterations, HELD_ITERATIONS);
    } else if (instrumentation->logs_data) {
        loop.iterations = least(least(loop.iterations, 2), BLOCK_LOG_WORDS / block->most_words);
    }

    bool keeps_shape =
        instrumentation->is_timed && !instrumentation_logs(instrumentation) && is_split(block);
    loop.iterations = keeps_shape ? 1 : loop.iterations;

    loop.block = block_table_add_iterations(table, once, loop.iterations, false);
    if (peeled.iterations)
        block_table_share_strides(table, loop.block, peeled.block);
    const uint8_t *top = arch_emit_loop_top(emitter, keeps_shape ? block->pc : 0);
    arch_emit_release(emitter);
    emit_unrolled(builder, block, &loop, peeled.iterations ? BODY_STRIDES : BODY_DATA);
    if (table->blocks[loop.block].words || instrumentation->logs_branches) {
        emit_last_branch(builder, block, &loop);
        emit_repeat(builder, block, top);
    } else {
        arch_link(arch_emit_branch(emitter, basic_block_last(block), true), top);
    }
    emit_ways_out(builder, &inside, block, &loop);
    emit_ways_out(builder, &inside, block, &peeled);
    return true;
}
