/* Reduces an application instruction to what the translator needs to know about it. */
#ifndef ENGINE_DECODE_H
#define ENGINE_DECODE_H

#include "engine/emit.h"
#include "engine/engine.h"

enum flow {
    FLOW_NEXT,
    FLOW_OPAQUE, /* goes on to the next, but may look at any register: int, cpuid */
    FLOW_TRAP,   /* never goes on: ud2 */
    FLOW_SYSCALL,
    FLOW_BRANCH,       /* jcc */
    FLOW_COUNT_BRANCH, /* jrcxz and loop, which have no long form */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
};

/* A gather's or scatter's addresses. The registers are Zydis's numbers. */
struct lanes {
    uint16_t index_register, mask_register;
    uint8_t count; /* 0 for any other operand */
    uint8_t index_size;
    bool mask_is_vector;
};

struct memory_operand {
    struct address address;
    struct lanes lanes;
    uint16_t size;
    uint8_t access;     /* ENGINE_READ, also if it then writes, or ENGINE_WRITE */
    bool may_be_masked; /* and then its address may be anything */
    bool adds_al;       /* to the address, as xlat does */
    bool is_plain;      /* one address and at most a line, which the instruction's weight counts */
};

/* What one execution adds to the exact counters. A conditional branch is taken until the block that
 * follows it says otherwise. */
struct weight {
    uint32_t counters : 24;  /* one bit for each that it adds to */
    uint32_t operations : 8; /* what it adds to a counter of operations; to any other, it adds 1 */
};

_Static_assert(ENGINE_EXACT_COUNTERS <= 24, "a weight has a bit for each");

enum { SYSCALL_LENGTH = 2, MAX_INSTRUCTION_LENGTH = 15, MAX_MEMORY_OPERANDS = 3 };

struct instruction {
    uintptr_t pc;
    uint8_t bytes[MAX_INSTRUCTION_LENGTH];
    uint8_t length;
    enum flow flow;
    struct weight weight;
    uint16_t registers;    /* the general registers that it reads or writes */
    uint16_t written;      /* those that it may write */
    bool overwrites_flags; /* all that `add` changes, without reading them or touching memory */
    bool is_breakpoint;
    bool repeats; /* a string instruction with a rep prefix */

    /* It adds `amount`, or else register `by`, to all 64 bits of `reg`, and does no more to it. */
    struct {
        uint8_t reg, by;
        int32_t amount;
    } stride;

    uintptr_t target;        /* of a direct branch */
    uint8_t condition;       /* of FLOW_BRANCH */
    uint8_t target_register; /* of an indirect branch; NO_REGISTER if target_address has it */
    struct address target_address;
    uint16_t popped_bytes; /* of a return, besides the address */

    struct {
        uintptr_t address;
        uint8_t modrm_offset; /* 0 if no operand is relative to RIP; the displacement follows */
        bool extends_base, extends_index; /* prefix bits that RIP-relative addressing ignores */
    } relative;

    uint8_t memory_count;
    struct memory_operand memory[MAX_MEMORY_OPERANDS];
};

/* Reads no byte at or past `limit`. Returns why the instruction cannot be translated, or NULL. */
const char *decode_instruction(uintptr_t pc, uintptr_t limit, struct instruction *instruction);

static inline uintptr_t instruction_end(const struct instruction *instruction)
{
    return instruction->pc + instruction->length;
}

static inline bool instruction_is_conditional(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_COUNT_BRANCH;
}

static inline int weight_of(struct weight weight, enum engine_counter counter)
{
    int amount = counter >= ENGINE_SINGLE_OPERATIONS ? weight.operations : 1;
    return weight.counters >> counter & 1 ? amount : 0;
}

#endif
