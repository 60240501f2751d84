/* Plans a trace of code in which only instructions are counted. It runs on through branches and
 * past calls, and takes in the targets of its own branches where they follow.
 *
 * A path may owe some instructions: they have run, and a later block will add them. Each block is
 * entered with a fixed number owed, so a count is needed only where paths that owe different
 * numbers meet. */
#ifndef ENGINE_TRANSLATE_TRACE_PLAN_H
#define ENGINE_TRANSLATE_TRACE_PLAN_H

#include "engine/translate/translator.h"

enum { PLAN_BLOCKS = 32, PLAN_STEPS = 160, PLAN_DECODED = 24, OUTSIDE_PLAN = UINT8_MAX };

/* Compilers put functions at multiples of this. */
enum { FUNCTION_ALIGNMENT = 16 };

/* A way on from a block. */
struct edge {
    uintptr_t pc;                   /* 0 if there is none */
    const struct code_entry *entry; /* of earlier code, or NULL */
    uint8_t block;                  /* or OUTSIDE_PLAN */
    uint8_t owed;
};

struct planned_block {
    uintptr_t pc;
    struct edge taken;                  /* by a conditional branch */
    struct edge onward;                 /* by a jump as expected, after a call, or by going on */
    const struct code_entry *same_call; /* the return to an earlier translation of its call */
    uint16_t first_byte, length;
    uint8_t first_step, count;
    uint8_t last_kind; /* enum outline_kind */
    uint8_t owed, owed_at_end;
    bool releases;     /* the count, which a register holds, to memory */
    bool is_tail_call; /* so its target should have a trace that calls can share */
    bool is_label;     /* more than the block before leads to it */
};

struct trace_plan {
    struct translator *translator;
    const struct code_range *range;
    const struct arena *arena;
    bool may_be_stub;    /* of a function, so it cannot be fallen into */
    bool is_provisional; /* it is to run only once, after which a better one can be made */
    bool has_intricate;  /* steps */
    bool has_new_section;
    bool may_arm_rseq;         /* by its last instruction */
    uintptr_t lowest, highest; /* around its blocks */
    unsigned block_count, step_count, byte_count, decoded_count;
    struct planned_block blocks[PLAN_BLOCKS + 1];
    struct outline steps[PLAN_STEPS];
    uint8_t bytes[PLAN_STEPS * MAX_INSTRUCTION_LENGTH + OUTLINE_BYTES];
    struct instruction decoded[PLAN_DECODED]; /* for the steps that outline_needs_decoding */
};

/* Whether it begins with an indirect jump that has an expected target. */
static inline bool trace_plan_expects(const struct trace_plan *plan)
{
    return plan->blocks->last_kind == OUTLINE_INDIRECT_JUMP && plan->blocks->onward.pc;
}

/* Takes the first four fields. False if the code at `pc` must have a trace of another
 * kind: a tight loop, or an instruction that stands apart or cannot be decoded. */
bool trace_plan_make(struct trace_plan *plan, uintptr_t pc, int owed);

#endif
