#include "engine/translate.h"

#include "engine/body.h"
#include "engine/code_cache.h"
#include "engine/control.h"
#include "engine/loop.h"
#include "engine/switch.h"

static bool may_go_on(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_OPAQUE ||
           instruction->flow == FLOW_SYSCALL || instruction_is_conditional(instruction);
}

/* Such a block is left to a trace of its own, which loop_write makes. */
static bool is_loop(const struct source_block *source)
{
    return source_last(source)->flow == FLOW_BRANCH && source_last(source)->target == source->pc;
}

/* `source` holds the first block, and is then used for the rest. */
static void write_blocks(struct builder *builder, const struct code_range *range,
                         struct source_block *source)
{
    bool follows_not_taken = false;
    for (unsigned blocks = 1, steps = 0, words = 0;; blocks++) {
        body_write_block(builder, source, follows_not_taken, range->may_change);
        if (!may_go_on(source_last(source)))
            return;
        steps += source->count;
        words += source->most_words;
        follows_not_taken = instruction_is_conditional(source_last(source));
        uintptr_t pc = instruction_end(source_last(source));

        source_clear(source, pc);
        if (!range->may_change && pc < range->end && blocks < TRACE_BLOCKS &&
            steps + BLOCK_STEPS <= TRACE_STEPS && words + BLOCK_LOG_WORDS < TRACE_LOG_WORDS)
            source_read(source, builder->recipe, range, pc, BLOCK_STEPS);
        /* An exit cannot count the branch before it, so a system call does not follow one directly.
         */
        if (source->count == 0 || is_loop(source) ||
            (follows_not_taken && source_last(source)->flow == FLOW_SYSCALL)) {
            source_clear(source, pc);
            if (follows_not_taken)
                body_write_block(builder, source, true, false);
            builder_leave_for(builder, pc);
            return;
        }
    }
}

/* The library's own code runs natively and uncounted: mov r11, pc; jmp gate */
static void write_library_call(struct builder *builder, uintptr_t pc)
{
    if (recipe_logs(builder->recipe))
        emit_store(builder->code, ENGINE_FIELD(log_index), LOG_INDEX);
    emit_constant(builder->code, R11, pc);
    emit_jump_through(builder->code, ENGINE_FIELD(gate));
}

/* A sample's signal should follow it closely, so with records every trace checks the log. */
static uint8_t depth_after(const struct engine *engine)
{
    if (engine->exit == EXIT_COMPUTED || engine->recipe.logs_records)
        return 0;
    return (engine->exits[engine->exit].depth + 1) % TRACE_DEPTHS;
}

const char *translate_trace(struct engine *engine, uintptr_t pc, bool with_landing,
                            struct trace **trace)
{
    struct code_range range;
    struct source_block source;
    bool is_library = address_in_library(pc);
    const char *failure = is_library ? NULL : code_map_find(&engine->code_map, pc, &range);
    if (!is_library && !failure)
        failure = source_read(&source, &engine->recipe, &range, pc, BLOCK_STEPS);
    if (failure)
        return failure;

    struct builder builder = builder_start(engine, pc);
    uint32_t first_exit = engine->exit_count;
    builder.depth = depth_after(engine);
    *trace = code_cache_add(engine, (struct trace){.pc = pc,
                                                   .first_block = engine->block_count,
                                                   .depth = builder.depth,
                                                   .is_in_lookup = with_landing});
    control_write_head(&builder, *trace);
    if (is_library)
        write_library_call(&builder, pc);
    else if (range.may_change || !loop_write(&builder, &source))
        write_blocks(&builder, &range, &source);
    builder_write_stubs(&builder, first_exit);

    if (builder.failure)
        code_cache_flush(engine);
    return builder.failure;
}

void translate_landing(struct engine *engine, uintptr_t pc)
{
    struct builder builder = builder_start(engine, pc);
    struct trace *trace = code_cache_find(engine, pc);
    if (!trace)
        return;
    uint32_t first_exit = engine->exit_count;
    control_write_head(&builder, &(struct trace){.pc = pc, .is_in_lookup = true});
    emit_jump_to(builder.code, (uintptr_t)trace->entry + trace->check_length);
    builder_write_stubs(&builder, first_exit);
    trace->is_in_lookup = true;
}
