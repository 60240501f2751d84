#include "engine/translate.h"

#include "engine/body.h"
#include "engine/code_cache.h"
#include "engine/control.h"
#include "engine/loop.h"
#include "engine/switch.h"

/* The code that a trace is made from. */
struct origin {
    struct code_range range;
    const struct section *section;
    struct source_block source; /* its first block, and then each of the rest */
    bool has_new_section;       /* so that this trace, and any other, may be wrong */
};

static bool may_go_on(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_OPAQUE ||
           instruction->flow == FLOW_SYSCALL || instruction_is_conditional(instruction);
}

static const char *read_block(struct engine *engine, struct origin *origin, uintptr_t pc)
{
    const char *failure = source_read(&origin->source, &engine->decode_cache, &engine->recipe,
                                      &origin->range, pc, origin->section ? 1 : BLOCK_STEPS);
    if (!failure && source_last(&origin->source)->is_breakpoint && code_map_is_debugged() &&
        --origin->source.count == 0)
        return "the program has come to a debugger's breakpoint";
    for (unsigned i = 0; i < origin->source.count; i++) {
        const struct instruction *instruction = &origin->source.instructions[i];
        if (instruction->relative.modrm_offset && !instruction->memory_count)
            origin->has_new_section |=
                sections_learn(&engine->sections, instruction->relative.address, pc);
    }
    return failure;
}

/* An exit cannot count the branch before it, so a system call does not follow one directly. A loop
 * is left to a trace of its own. */
static bool can_go_on_to(const struct source_block *source, bool follows_not_taken)
{
    if (source->count == 0)
        return false;
    const struct instruction *last = source_last(source);
    return !(last->flow == FLOW_BRANCH && last->target == source->pc) &&
           !(follows_not_taken && last->flow == FLOW_SYSCALL);
}

/* Most of what a trace runs on into is never run, or has a trace already. Within a function that it
 * has followed a call into, that would be so for every caller. */
static bool is_worth_going_on(struct engine *engine, const struct source_block *source,
                              uintptr_t pc)
{
    for (unsigned i = 0; i < source->count; i++)
        if (source->instructions[i].flow == FLOW_CALL)
            return false;
    return !code_cache_find(engine, pc);
}

static void count_not_taken(struct builder *builder, uintptr_t pc)
{
    struct source_block empty;
    source_clear(&empty, pc);
    body_write_block(builder, &empty, true, false);
}

static void write_blocks(struct builder *builder, struct origin *origin)
{
    struct source_block *source = &origin->source;
    const struct code_range *range = &origin->range;
    bool follows_not_taken = false;
    for (unsigned blocks = 1, steps = 0, words = 0;; blocks++) {
        body_write_block(builder, source, follows_not_taken, range->is_checked);
        if (!may_go_on(source_last(source)))
            return;
        steps += source->count;
        words += source->most_words + 1;
        follows_not_taken = instruction_is_conditional(source_last(source));
        uintptr_t pc = instruction_end(source_last(source));

        bool is_worth_it = is_worth_going_on(builder->engine, source, pc);
        source_clear(source, pc);
        if (is_worth_it && !range->is_checked && pc < range->end && blocks < TRACE_BLOCKS &&
            steps + BLOCK_STEPS <= TRACE_STEPS && words + BLOCK_LOG_WORDS < TRACE_LOG_WORDS)
            read_block(builder->engine, origin, pc);
        bool goes_on = can_go_on_to(source, follows_not_taken);
        if (follows_not_taken && (!goes_on || origin->section)) { /* which may be aborted */
            count_not_taken(builder, pc);
            follows_not_taken = false;
        }
        if (!goes_on) {
            builder_leave_for(builder, pc);
            return;
        }
    }
}

/* The library's own code runs natively and uncounted: mov r11, pc; jmp gate */
static void write_library_call(struct builder *builder, uintptr_t pc)
{
    if (recipe_logs(builder->recipe))
        emit_store(builder->code, ENGINE_FIELD(log_next), LOG_POINTER);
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

/* Only another thread can replace a module unseen, and only then need traces look out for that.
 * Code outside any region must not depend on even that much. */
static const char *find_range(struct engine *engine, uintptr_t pc, struct code_range *range)
{
    *range = (struct code_range){0};
    if (address_in_library(pc))
        return NULL;
    bool has_threads = modules_have_other_users();
    const char *failure = code_map_find(&engine->code_map, pc, range);
    if (!failure && (engine->code_map.count == CODE_MAP_RANGES ||
                     (has_threads && !modules_still_match(range->fingerprint)))) {
        code_cache_forget(engine);
        failure = code_map_find(&engine->code_map, pc, range);
    }
    range->is_checked =
        range->may_change || (has_threads && range->lacks_fingerprint) || engine->is_standby;
    return failure;
}

static void write_head(struct builder *builder, struct trace *trace, const struct code_range *range)
{
    struct engine *engine = builder->engine;
    bool is_guarded = modules_have_other_users();
    engine->has_unguarded_modules |=
        !is_guarded && (range->fingerprint.address || range->lacks_fingerprint);
    engine->has_loose_code |= range->is_loose;
    if (range->may_change && trace->pc < engine->changing_start)
        engine->changing_start = trace->pc;
    if (range->may_change && range->limit > engine->changing_end)
        engine->changing_end = range->limit;
    control_write_head(builder, trace, is_guarded ? range->fingerprint : (struct fingerprint){0});
}

static const char *read_first_block(struct engine *engine, uintptr_t pc, struct origin *origin)
{
    const char *failure = find_range(engine, pc, &origin->range);
    origin->section = sections_at(&engine->sections, pc);
    sections_narrow(&engine->sections, pc, &origin->range);
    return failure || address_in_library(pc) ? failure : read_block(engine, origin, pc);
}

static const char *write_trace(struct engine *engine, uintptr_t pc, bool with_landing,
                               struct origin *origin, struct trace **trace)
{
    const char *failure = read_first_block(engine, pc, origin);
    if (failure == code_map_not_code && origin->range.end) { /* the next page may be code by now */
        code_map_forget(&engine->code_map, pc, 1);
        failure = read_first_block(engine, pc, origin);
    }
    if (failure)
        return failure;

    struct builder builder = builder_start(engine, pc);
    uint32_t first_exit = engine->exit_count;
    builder.depth = depth_after(engine);
    builder.section = origin->section;
    *trace = builder.trace =
        code_cache_add(engine, (struct trace){.pc = pc,
                                              .first_block = engine->block_count,
                                              .depth = builder.depth,
                                              .is_in_lookup = with_landing});
    write_head(&builder, *trace, &origin->range);
    if (address_in_library(pc))
        write_library_call(&builder, pc);
    else if (origin->range.is_checked || origin->section || !loop_write(&builder, &origin->source))
        write_blocks(&builder, origin);
    builder_write_stubs(&builder, first_exit);
    if (builder.failure)
        code_cache_flush(engine);
    return builder.failure;
}

const char *translate_trace(struct engine *engine, uintptr_t pc, bool with_landing,
                            struct trace **trace)
{
    struct origin origin;
    const char *failure;
    do {
        origin.has_new_section = false;
        failure = write_trace(engine, pc, with_landing, &origin, trace);
        if (origin.has_new_section)
            code_cache_flush(engine);
    } while (origin.has_new_section);
    return failure;
}

void translate_landing(struct engine *engine, uintptr_t pc)
{
    struct code_range range;
    if (find_range(engine, pc, &range))
        return;
    struct builder builder = builder_start(engine, pc);
    struct trace *trace = code_cache_find(engine, pc);
    if (!trace)
        return;
    uint32_t first_exit = engine->exit_count;
    write_head(&builder, &(struct trace){.pc = pc, .is_in_lookup = true}, &range);
    emit_jump_to(builder.code, (uintptr_t)trace->entry + trace->check_length, SCRATCH);
    builder_write_stubs(&builder, first_exit);
    trace->is_in_lookup = true;
}
