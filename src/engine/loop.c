#include "engine/loop.h"

#include "engine/body.h"
#include "engine/logger.h"
#include "engine/strides.h"
#include "engine/tally.h"

enum {
    MOST_ROUNDS = 8,
    UNROLLED_STEPS = 64,
    LOOP_ALIGNMENT = 32,
    LOGGED_ROUNDS = 4,
    LONG_BODY = 12
};

/* Some rounds that are written one after another. */
struct turn {
    unsigned rounds;
    uint32_t block;
    struct far_fixup ways_out[MOST_ROUNDS]; /* by the rounds that are not counted yet */
};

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
    if (builder->recipe->fetches == FETCHES_UNSEEN)
        return;
    builder_enter(builder, tally_add_rounds(builder->engine, block, 0, false), source->pc, 0);
    logger_begin(builder);
    logger_fetches(builder, source);
    logger_finish(builder);
}

/* All but the last round's branch. */
static void write_turn(struct builder *builder, const struct source_block *source,
                       struct turn *turn, unsigned parts)
{
    for (unsigned round = 1; round <= turn->rounds; round++) {
        bool is_last = round == turn->rounds;
        builder_enter(builder, turn->block, source->pc, (round - 1) * source->count);
        body_write(builder, source, is_last ? parts | BODY_TALLY : parts & ~BODY_STRIDES);
        if (!is_last)
            turn->ways_out[round] = emit_branch(builder->code, source_last(source)->condition ^ 1);
    }
}

static void write_last_branch(struct builder *builder, const struct source_block *source,
                              struct turn *turn)
{
    turn->ways_out[0] = emit_branch(builder->code, source_last(source)->condition ^ 1);
    builder_enter(builder, NO_BLOCK, source->pc, 0);
}

/* Goes round again, unless the log is too full for that. */
static void write_check(struct builder *builder, const struct source_block *source,
                        const uint8_t *top)
{
    builder_spill(builder, RCX);
    struct point checking = builder->now;
    struct near_fixup full = logger_branch_if_full(builder);
    builder_restore(builder, RCX);
    emit_fix_far(emit_jump(builder->code), top);

    emit_fix_near(full, builder->code->next);
    builder->now = checking;
    builder_mark(builder);
    builder_restore(builder, RCX);
    builder_take_back(builder, source->written);
    builder_leave_for(builder, source->pc);
}

/* `inside` is the builder as it was in the loop. The first way out may be fallen into. */
static void write_ways_out(struct builder *builder, const struct builder *inside,
                           const struct source_block *source, const struct turn *turn)
{
    struct engine *engine = builder->engine;
    uintptr_t pc = instruction_end(source_last(source));
    for (unsigned round = 0; round < turn->rounds; round++) {
        if (turn->ways_out[round].distance)
            emit_fix_far(turn->ways_out[round], builder->code->next);
        *builder = *inside;
        uint32_t block = tally_add_rounds(engine, turn->block, round, true);
        if (round && engine->blocks[turn->block].is_strided)
            logger_share_strides(engine, block, turn->block);
        builder_enter(builder, block, pc, round * source->count);
        builder_take_back(builder, source->written);
        if (engine->blocks[block].is_strided)
            logger_strides(builder);
        tally_write(builder, false);
        builder_leave_for(builder, pc);
    }
}

bool loop_write(struct builder *builder, const struct source_block *source)
{
    const struct instruction *branch = source_last(source);
    if (builder->recipe->logs_records || branch->flow != FLOW_BRANCH ||
        branch->target != source->pc || !is_straight(source))
        return false;
    struct engine *engine = builder->engine;
    struct code *code = builder->code;
    uint32_t once = tally_add_block(engine, source, false);
    write_fetches(builder, source, once);
    builder_stand_at(builder, source->pc);
    builder_lend(builder, source->registers);
    const struct builder inside = *builder;

    struct turn logged = {0}, turn = {.rounds = least(MOST_ROUNDS, UNROLLED_STEPS / source->count)};
    if (builder->recipe->logs_data && strides_are_fixed(source)) {
        /* Two give the steps. More spare a short loop the cost of working them out. */
        logged.rounds = source->count > LONG_BODY ? 2 : LOGGED_ROUNDS;
        logged.block = tally_add_rounds(engine, once, logged.rounds, false);
        write_turn(builder, source, &logged, BODY_DATA);
        write_last_branch(builder, source, &logged);
    } else if (builder->recipe->logs_data) {
        turn.rounds = least(least(turn.rounds, 2), BLOCK_LOG_WORDS / source->most_words);
    }

    turn.block = tally_add_rounds(engine, once, turn.rounds, false);
    if (logged.rounds)
        logger_share_strides(engine, turn.block, logged.block);
    emit_padding(code, -(uintptr_t)code->next % LOOP_ALIGNMENT);
    const uint8_t *top = code->next;
    write_turn(builder, source, &turn, logged.rounds ? BODY_STRIDES : BODY_DATA);
    if (engine->blocks[turn.block].words) {
        write_last_branch(builder, source, &turn);
        write_check(builder, source, top);
    } else {
        emit_fix_far(emit_branch(code, branch->condition), top);
    }
    write_ways_out(builder, &inside, source, &turn);
    write_ways_out(builder, &inside, source, &logged);
    return true;
}
