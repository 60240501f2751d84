/* Reads a basic block of the application's code. It runs on through direct jumps and calls. */
#ifndef ENGINE_TRANSLATE_BASIC_BLOCK_H
#define ENGINE_TRANSLATE_BASIC_BLOCK_H

#include "engine/arch.h"
#include "engine/translate/rseq.h"

/* The most that one block can have. */
enum { BLOCK_STEPS = 64, BLOCK_LOG_WORDS = 255 };

struct basic_block {
    uintptr_t pc;
    unsigned count;
    unsigned most_words;             /* that it can need in the log */
    register_set registers, written; /* as for an instruction */
    bool may_arm_rseq;               /* by its last instruction, which must end the trace */
    struct instruction instructions[BLOCK_STEPS];
};

/* Where a block must end, whatever its code. */
struct block_limits {
    const struct code_range *range;
    unsigned most_instructions;
    bool logs; /* which takes registers */
    const struct code_map *map;
    struct rseq_state *rseq;
    const struct cpu *cpu;
};

/* Returns why not even one instruction can be translated, or NULL. */
const char *basic_block_read(struct basic_block *block, uintptr_t pc, struct block_limits limits);

/* Makes it a block without instructions. */
void basic_block_clear(struct basic_block *block, uintptr_t pc);

static inline const struct instruction *basic_block_last(const struct basic_block *block)
{
    return &block->instructions[block->count - 1];
}

/* Whether the instruction is part of the block's body, and not the transfer that ends it. */
static inline bool basic_block_in_body(const struct basic_block *block, unsigned position)
{
    return position + 1 < block->count || block->instructions[position].flow == FLOW_NEXT;
}

/* Whether it ends in a branch to itself that could be turned around. */
static inline bool basic_block_is_loop(const struct basic_block *block)
{
    return basic_block_last(block)->can_invert && basic_block_last(block)->target == block->pc;
}

#endif
