#include "engine/loop.h"

#include "engine/body.h"
#include "engine/logger.h"
#include "engine/tally.h"

enum { MOST_ROUNDS = 8, UNROLLED_STEPS = 64, LOOP_ALIGNMENT = 32 };

static unsigned least(unsigned one, unsigned other)
{
    return one < other ? one : other;
}

static bool is_straight(const struct source_block *source)
{
    for (unsigned i = 0; i + 1 < source->count; i++)
        if (source->instructions[i].flow != FLOW_NEXT)
            return false;
    return true;
}

/* The loop's lines are in different sets, so after the first round its fetches change nothing. */
static void write_fetches(struct builder *builder, const struct source_block *source,
                          uint32_t block)
{
    if (!builder->recipe->logs_fetches)
        return;
    builder_enter(builder, tally_add_rounds(builder->engine, block, 0, false), source->pc, 0);
    logger_begin(builder);
    logger_fetches(builder, source);
    logger_publish(builder);
}

/* The last round's branch, when the log may be too full for another turn. */
static struct far_fixup write_checked_turn(struct builder *builder,
                                           const struct source_block *source, const uint8_t *top)
{
    struct code *code = builder->code;
    struct far_fixup way_out = emit_branch(code, source_last(source)->condition ^ 1);
    builder_enter(builder, NO_BLOCK, source->pc, 0);
    builder_spill(builder, RCX);
    struct point checking = builder->now;
    struct near_fixup full = logger_branch_if_full(builder);
    builder_restore(builder, RCX);
    emit_fix_far(emit_jump(code), top);

    emit_fix_near(full, code->next);
    builder->now = checking;
    builder_mark(builder);
    builder_restore(builder, RCX);
    builder_take_back(builder, source->written);
    builder_leave_for(builder, source->pc);
    return way_out;
}

static void write_way_out(struct builder *builder, const struct source_block *source, uint32_t loop,
                          unsigned rounds)
{
    uintptr_t pc = instruction_end(source_last(source));
    builder_enter(builder, tally_add_rounds(builder->engine, loop, rounds, true), pc,
                  rounds * source->count);
    builder_take_back(builder, source->written);
    tally_write(builder, false);
    builder_leave_for(builder, pc);
}

bool loop_write(struct builder *builder, const struct source_block *source)
{
    const struct instruction *branch = source_last(source);
    if (builder->recipe->logs_records || branch->flow != FLOW_BRANCH ||
        branch->target != source->pc || !is_straight(source))
        return false;
    unsigned rounds = least(least(MOST_ROUNDS, UNROLLED_STEPS / source->count),
                            BLOCK_LOG_WORDS / source->most_words);
    struct engine *engine = builder->engine;
    struct code *code = builder->code;
    uint32_t once = tally_add_block(engine, source, false);
    write_fetches(builder, source, once);

    uint32_t loop = tally_add_rounds(engine, once, rounds, false);
    builder_stand_at(builder, source->pc);
    builder_lend(builder, source->registers);
    const struct builder inside = *builder;
    emit_padding(code, -(uintptr_t)code->next % LOOP_ALIGNMENT);
    const uint8_t *top = code->next;

    struct far_fixup ways_out[MOST_ROUNDS] = {0}; /* by the rounds that are not counted yet */
    for (unsigned round = 1; round < rounds; round++) {
        builder_enter(builder, loop, source->pc, (round - 1) * source->count);
        body_write(builder, source, BODY_DATA);
        ways_out[round] = emit_branch(code, branch->condition ^ 1);
    }
    builder_enter(builder, loop, source->pc, (rounds - 1) * source->count);
    body_write(builder, source, BODY_DATA | BODY_TALLY);
    if (engine->blocks[loop].words)
        ways_out[0] = write_checked_turn(builder, source, top);
    else
        emit_fix_far(emit_branch(code, branch->condition), top);

    for (unsigned round = 0; round < rounds; round++) {
        if (ways_out[round].distance)
            emit_fix_far(ways_out[round], code->next);
        builder->now = inside.now;
        builder->scratch = inside.scratch;
        builder->log_index = inside.log_index;
        write_way_out(builder, source, loop, round);
    }
    return true;
}
