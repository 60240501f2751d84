#include "engine/translate/chain.h"

#include "engine/translate/emit_block.h"
#include "engine/translate/emit_loop.h"

const char *chain_read(struct chain *chain, struct translator *translator, uintptr_t pc)
{
    struct basic_block *block = &chain->block;
    const char *failure = basic_block_read(
        block, pc,
        (struct block_limits){chain->range, chain->section || chain->is_step ? 1 : BLOCK_STEPS,
                              instrumentation_logs(&translator->instrumentation), &translator->map,
                              &translator->rseq, translator->cpu});
    if (!failure && basic_block_last(block)->is_breakpoint && host_is_debugged() &&
        --block->count == 0)
        return "the program has come to a debugger's breakpoint";
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        if (instruction->relative_address && !instruction->memory_count)
            chain->has_new_section |=
                rseq_learn_named(&translator->rseq, instruction->relative_address,
                                 instruction_end(instruction), chain->range->limit);
    }
    return failure;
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
static bool is_worth_going_on(const struct entry_index *entries, const struct basic_block *block,
                              uintptr_t pc)
{
    for (unsigned i = 0; i < block->count; i++)
        if (block->instructions[i].flow == FLOW_CALL)
            return false;
    return !block->may_arm_rseq && !entry_index_find(entries, pc, ENTRY_OF_BRANCH);
}

/* ---- Writing ---- */

static void count_not_taken(struct builder *builder, uintptr_t pc)
{
    struct basic_block empty;
    basic_block_clear(&empty, pc);
    emit_block(builder, &empty, true);
}

static void emit_blocks(struct builder *builder, struct chain *chain)
{
    struct basic_block *block = &chain->block;
    const struct code_range *range = chain->range;
    bool follows_not_taken = false;
    for (unsigned blocks = 1, steps = 0, words = 0;; blocks++) {
        emit_block(builder, block, follows_not_taken);
        if (!may_go_on(basic_block_last(block)))
            return;
        steps += block->count;
        words += block->most_words + 1;
        follows_not_taken = basic_block_last(block)->flow == FLOW_BRANCH;
        uintptr_t pc = instruction_end(basic_block_last(block));

        if (chain->is_step && !chain->section && basic_block_last(block)->flow == FLOW_NEXT) {
            arch_stand_at(&builder->emitter, pc, 0);
            builder_exit(builder, arch_emit_jump(&builder->emitter), pc, EXIT_STEP);
            return;
        }

        bool is_worth_it = !chain->is_step &&
                           (!instrumentation_only_counts_instructions(builder->instrumentation) ||
                            chain->section) &&
                           is_worth_going_on(&builder->translator->cache.entries, block, pc);
        basic_block_clear(block, pc);
        if (is_worth_it && !range->is_checked && pc < range->end && blocks < CHAIN_BLOCKS &&
            steps + BLOCK_STEPS <= CHAIN_STEPS && words + BLOCK_LOG_WORDS < TRACE_LOG_WORDS)
            chain_read(chain, builder->translator, pc);
        bool goes_on = can_go_on_to(block, follows_not_taken);
        if (follows_not_taken &&
            (!goes_on || chain->section ||
             builder->instrumentation->sampled)) { /* which may be aborted, or left */
            count_not_taken(builder, pc);
            follows_not_taken = false;
        }
        if (!goes_on) {
            builder_leave_for(builder, pc);
            return;
        }
    }
}

void chain_emit(struct chain *chain, struct builder *builder)
{
    builder->section = chain->section;
    if (builder->is_checked || chain->section || chain->is_step ||
        !emit_loop(builder, &chain->block))
        emit_blocks(builder, chain);
}
