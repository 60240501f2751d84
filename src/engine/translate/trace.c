#include "engine/translate/trace.h"

#include "engine/system.h"
#include "engine/translate/emit_block.h"
#include "engine/translate/emit_loop.h"

/* The most that one trace can need. */
enum {
    TRACE_BLOCKS = 8,
    TRACE_BLOCK_ROOM = 32, /* with the empty ones, or a loop's ways out */
    TRACE_STEPS = 192,
    TRACE_ACCESSES = TRACE_STEPS * (MAX_MEMORY_OPERANDS + 2),
};

/* The code that a trace is made from. */
struct original {
    struct code_range range;
    const struct rseq_section *section;
    struct basic_block block; /* its first, and then each of the rest */
    bool has_new_section;     /* so that this trace, and any other, may be wrong */
    bool map_is_stale;
};

/* ---- Reading ---- */

static const char *read_block(struct translator *translator, struct original *original,
                              uintptr_t pc)
{
    struct basic_block *block = &original->block;
    const char *failure = basic_block_read(
        block, translator->cpu, pc,
        (struct block_limits){&original->range, original->section ? 1 : BLOCK_STEPS,
                              instrumentation_logs(&translator->instrumentation)});
    if (!failure && basic_block_last(block)->is_breakpoint && code_map_is_debugged() &&
        --block->count == 0)
        return "the program has come to a debugger's breakpoint";
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        if (instruction->relative_address && !instruction->memory_count)
            original->has_new_section |=
                rseq_learn(&translator->rseq, instruction->relative_address, pc);
    }
    return failure;
}

/* Only another thread can replace a module unseen, and only then need traces look out for that. */
static const char *find_range(struct code_map *map, uintptr_t pc, struct code_range *range,
                              bool *map_is_stale)
{
    *range = (struct code_range){0};
    *map_is_stale = false;
    if (address_in_library(pc))
        return NULL;
    bool has_threads = modules_have_other_users();
    const char *failure = code_map_find(map, pc, range);
    *map_is_stale = !failure && (map->count == CODE_MAP_RANGES ||
                                 (has_threads && !modules_still_match(range->fingerprint)));
    range->is_checked = range->may_change || (has_threads && range->lacks_fingerprint);
    return failure;
}

static const char *read_first_block(struct translator *translator, struct original *original,
                                    uintptr_t pc)
{
    const char *failure =
        find_range(&translator->map, pc, &original->range, &original->map_is_stale);
    if (failure || original->map_is_stale)
        return failure;
    original->section = rseq_section_at(&translator->rseq, pc);
    rseq_narrow(&translator->rseq, pc, &original->range);
    return address_in_library(pc) ? NULL : read_block(translator, original, pc);
}

/* ---- Where a trace ends ---- */

static bool may_go_on(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_OPAQUE ||
           instruction->flow == FLOW_SYSCALL || instruction->flow == FLOW_BRANCH;
}

/* An exit cannot count the branch before it, so a system call does not follow one directly. A loop
 * is left to a trace of its own. */
static bool can_go_on_to(const struct basic_block *block, bool follows_not_taken)
{
    return block->count > 0 && !basic_block_is_loop(block) &&
           !(follows_not_taken && basic_block_last(block)->flow == FLOW_SYSCALL);
}

/* Most of what a trace runs on into is never run, or has a trace already. Within a function that it
 * has followed a call into, that would be so for every caller. */
static bool is_worth_going_on(struct code_cache *cache, const struct basic_block *block,
                              uintptr_t pc)
{
    for (unsigned i = 0; i < block->count; i++)
        if (block->instructions[i].flow == FLOW_CALL)
            return false;
    return !code_cache_find(cache, pc);
}

/* ---- Writing ---- */

static void count_not_taken(struct builder *builder, uintptr_t pc)
{
    struct basic_block empty;
    basic_block_clear(&empty, pc);
    emit_block(builder, &empty, true, false);
}

static void emit_blocks(struct builder *builder, struct original *original)
{
    struct basic_block *block = &original->block;
    const struct code_range *range = &original->range;
    bool follows_not_taken = false;
    for (unsigned blocks = 1, steps = 0, words = 0;; blocks++) {
        emit_block(builder, block, follows_not_taken, range->is_checked);
        if (!may_go_on(basic_block_last(block)))
            return;
        steps += block->count;
        words += block->most_words + 1;
        follows_not_taken = basic_block_last(block)->flow == FLOW_BRANCH;
        uintptr_t pc = instruction_end(basic_block_last(block));

        bool is_worth_it = is_worth_going_on(&builder->translator->cache, block, pc);
        basic_block_clear(block, pc);
        if (is_worth_it && !range->is_checked && pc < range->end && blocks < TRACE_BLOCKS &&
            steps + BLOCK_STEPS <= TRACE_STEPS && words + BLOCK_LOG_WORDS < TRACE_LOG_WORDS)
            read_block(builder->translator, original, pc);
        bool goes_on = can_go_on_to(block, follows_not_taken);
        if (follows_not_taken && (!goes_on || original->section)) { /* which may be aborted */
            count_not_taken(builder, pc);
            follows_not_taken = false;
        }
        if (!goes_on) {
            builder_leave_for(builder, pc);
            return;
        }
    }
}

/* Modules reach each other only by indirect branches, so a landing pad can make sure of one. */
static void emit_head(struct builder *builder, const struct code_range *range)
{
    struct translator *translator = builder->translator;
    struct trace *trace = builder->trace;
    bool is_guarded = modules_have_other_users();
    translator->has_unguarded_modules |=
        !is_guarded && (range->fingerprint.address || range->lacks_fingerprint);
    translator->has_loose_code |= range->is_loose;
    if (range->may_change)
        code_cache_note_changing(&translator->cache, trace->pc, range->limit);

    struct trace_head head = {
        .has_landing_pad = trace->has_landing_pad,
        .fingerprint = is_guarded ? range->fingerprint : (struct fingerprint){0},
        .log_limit = builder_log_limit(builder),
    };
    arch_emit_head(&builder->emitter, &head);
    trace->entry = head.entry;
    trace->check_length = head.check_length;
    if (head.module_gone.site)
        builder_exit(builder, head.module_gone, trace->pc, EXIT_MODULE_GONE);
    if (head.log_full.site)
        builder_exit(builder, head.log_full, trace->pc, EXIT_LOG_FULL);
}

/* NULL if a flush must come first. */
static struct arena *find_room(struct translator *translator, uintptr_t pc)
{
    const struct block_table *table = &translator->table;
    bool has_room = table->count + TRACE_BLOCK_ROOM <= MAX_BLOCKS &&
                    table->step_count + TRACE_STEPS <= MAX_STEPS &&
                    table->access_count + TRACE_ACCESSES <= MAX_ACCESSES &&
                    translator->raw->code_marks.count + 2 * TRACE_STEPS <= MAX_MARKED_CHUNKS;
    return has_room ? code_cache_find_room(&translator->cache, pc) : NULL;
}

/* A sample's signal should follow it closely, so with records every trace checks the log. */
static uint8_t depth_after_exit(const struct translator *translator)
{
    uint32_t exit = translator->cpu->exit;
    if (exit == EXIT_COMPUTED || translator->instrumentation.logs_records)
        return 0;
    return (translator->cache.exits[exit].depth + 1) % TRACE_DEPTHS;
}

static void emit_trace(struct builder *builder, struct original *original)
{
    uintptr_t pc = builder->trace->pc;
    builder->section = original->section;
    emit_head(builder, &original->range);
    if (address_in_library(pc))
        arch_emit_library_call(&builder->emitter, pc);
    else if (original->range.is_checked || original->section ||
             !emit_loop(builder, &original->block))
        emit_blocks(builder, original);
    builder_finish(builder);
}

struct translation trace_translate(struct translator *translator, uintptr_t pc,
                                   bool with_landing_pad)
{
    struct original original;
    original.has_new_section = false;
    const char *failure = read_first_block(translator, &original, pc);
    if (failure == code_map_not_code && original.range.end) { /* the next page may be code by now */
        code_map_forget(&translator->map, pc, 1);
        failure = read_first_block(translator, &original, pc);
    }
    if (failure)
        return (struct translation){.failure = failure};
    if (original.map_is_stale)
        return (struct translation){.flush = FLUSH_CODE_AND_MAP};
    struct arena *arena = find_room(translator, pc);
    if (!arena)
        return (struct translation){.flush = FLUSH_CODE};

    struct builder builder = builder_start(translator, arena, pc);
    builder.trace =
        code_cache_add(&translator->cache, (struct trace){.pc = pc,
                                                          .first_block = translator->table.count,
                                                          .depth = depth_after_exit(translator),
                                                          .has_landing_pad = with_landing_pad});
    emit_trace(&builder, &original);
    if (original.has_new_section)
        return (struct translation){.flush = FLUSH_CODE};
    if (builder.failure)
        return (struct translation){.failure = builder.failure, .flush = FLUSH_CODE};
    return (struct translation){.trace = builder.trace};
}

enum flush trace_add_landing_pad(struct translator *translator, struct trace *trace)
{
    struct code_range range;
    bool map_is_stale;
    if (find_range(&translator->map, trace->pc, &range, &map_is_stale))
        return FLUSH_NOTHING;
    if (map_is_stale)
        return FLUSH_CODE_AND_MAP;
    struct arena *arena = find_room(translator, trace->pc);
    if (!arena)
        return FLUSH_CODE;

    struct trace pad = {.pc = trace->pc, .has_landing_pad = true};
    struct builder builder = builder_start(translator, arena, trace->pc);
    builder.trace = &pad;
    emit_head(&builder, &range);
    arch_emit_jump_to(&builder.emitter, trace->entry + trace->check_length);
    builder_finish(&builder);
    trace->has_landing_pad = true;
    return FLUSH_NOTHING;
}
