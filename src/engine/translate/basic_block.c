#include "engine/translate/basic_block.h"

#include "engine/system.h"

enum { FARTHEST_STEP = 1 << 30 };

void basic_block_clear(struct basic_block *block, uintptr_t pc)
{
    block->pc = pc;
    block->count = 0;
    block->most_words = 1; /* for a branch */
    block->registers = block->written = 0;
    block->may_arm_rseq = false;
}

static unsigned most_words_of(const struct instruction *instruction)
{
    unsigned words = 2; /* its fetches */
    for (unsigned i = 0; i < instruction->memory_count; i++)
        words += instruction->memory[i].is_plain      ? 1
                 : instruction->memory[i].lanes.count ? 3 + LANE_INDEX_WORDS + LANE_MASK_WORDS
                                                      : 4;
    return words;
}

/* A system call is a block of its own. */
static bool can_join(const struct basic_block *block, const struct instruction *instruction,
                     bool logs)
{
    return instruction->flow != FLOW_SYSCALL &&
           block->most_words + most_words_of(instruction) <= BLOCK_LOG_WORDS &&
           (!logs || arch_can_log_with(block->registers | instruction->registers));
}

static bool can_follow(const struct basic_block *block, const struct code_range *range,
                       uintptr_t target)
{
    if (range->is_checked || target < range->start || target >= range->end ||
        address_in_library(target) || target - block->pc + FARTHEST_STEP > 2UL * FARTHEST_STEP)
        return false;
    for (unsigned i = 0; i < block->count; i++)
        if (block->instructions[i].pc == target)
            return false;
    return true;
}

/* Where the block goes on, or 0. A string instruction ends one. In code that may change, so does a
 * store, since the next block checks its bytes. */
static uintptr_t next_in_block(const struct basic_block *block, const struct code_range *range)
{
    const struct instruction *last = basic_block_last(block);
    if (last->flow == FLOW_JUMP || last->flow == FLOW_CALL)
        return can_follow(block, range, last->target) ? last->target : 0;
    bool ends = last->flow != FLOW_NEXT || last->repeats || instruction_end(last) >= range->end ||
                (range->is_checked && weight_of(last->weight, ENGINE_STORES));
    return ends ? 0 : instruction_end(last);
}

const char *basic_block_read(struct basic_block *block, uintptr_t pc, struct block_limits limits)
{
    basic_block_clear(block, pc);
    do {
        struct instruction *instruction = &block->instructions[block->count];
        const char *failure =
            arch_decode(pc, code_map_admit(limits.map, limits.range, pc), instruction);
        if (failure == arch_cut_short)
            failure = code_map_not_code;
        if (failure)
            return block->count ? NULL : failure;
        if (block->count && !can_join(block, instruction, limits.logs))
            break;
        block->registers |= instruction->registers;
        block->written |= instruction->written;
        block->most_words += most_words_of(instruction);
        block->count++;
        block->may_arm_rseq = rseq_may_arm(limits.rseq, limits.cpu, limits.range, instruction);
    } while (!block->may_arm_rseq && block->count < limits.most_instructions &&
             (pc = next_in_block(block, limits.range)));
    return NULL;
}
