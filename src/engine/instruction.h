/* An instruction of the application, reduced to what translation needs on any processor. */
#ifndef ENGINE_INSTRUCTION_H
#define ENGINE_INSTRUCTION_H

#include <stdalign.h>

#include "engine/engine.h"

/* The back end numbers the general registers. No set of registers holds NO_REGISTER. */
typedef uint32_t register_set;
#define MAX_REGISTERS     32
#define NO_REGISTER       MAX_REGISTERS
#define REGISTER_BIT(reg) ((register_set)((uint64_t)1 << (reg)))

enum flow {
    FLOW_NEXT,
    FLOW_OPAQUE, /* goes on to the next, but the kernel or a hypervisor may look at any register */
    FLOW_TRAP,   /* never goes on */
    FLOW_SYSCALL,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
};

/* What an address is counted from. Some processors give a thread a second pointer. Only the
 * engine's own code uses the last. */
enum address_origin { FROM_ZERO, FROM_THREAD_POINTER, FROM_SECOND_POINTER, FROM_CPU };

/* origin + base + index * scale + displacement. With no register the displacement may have 64 bits.
 */
struct address {
    int64_t displacement;
    uint8_t base, index, scale, origin;
    bool is_32_bit; /* the sum wraps there, before the origin is added */
};

/* A gather's or scatter's addresses. The back end numbers these registers as it likes. */
struct lanes {
    uint16_t index_register, mask_register;
    uint8_t count; /* 0 for any other operand */
    uint8_t index_size;
    bool mask_is_vector; /* the top bit of each lane; otherwise a bit for each */
};

struct memory_operand {
    struct address address;
    struct lanes lanes;
    uint16_t size;
    uint8_t access;     /* ACCESS_READ, also if it then writes, or ACCESS_WRITE */
    bool may_be_masked; /* and then its address may be anything */
    /* `address` says all, the size is at most LARGEST_ACCESS, and the weight counts the access. */
    bool is_plain;
    /* This register's low `size` bytes are a signed number of bits from `address`. The access is to
       the `size` bytes, counted from there, that hold that bit. */
    bool has_bit_offset;
    uint8_t bit_offset;
    uint8_t detail; /* the back end's own */
};

/* What one execution adds to the exact counters. A conditional branch is taken until the block that
 * follows it says otherwise. */
struct __attribute__((packed)) weight {
    uint32_t counters;  /* one bit for each that it adds to */
    uint8_t operations; /* what it adds to a counter of operations; to any other, it adds 1 */
};

_Static_assert(ENGINE_EXACT_COUNTERS <= 32, "a weight has a bit for each");

enum { MAX_INSTRUCTION_LENGTH = 15, MAX_MEMORY_OPERANDS = 3, INSTRUCTION_DETAIL_BYTES = 24 };

struct instruction {
    uintptr_t pc;
    uint8_t bytes[MAX_INSTRUCTION_LENGTH];
    uint8_t length;
    struct weight weight;
    register_set registers; /* that it reads or writes */
    register_set written;   /* those that it may write */
    enum flow flow;
    bool can_invert; /* a branch for which arch_emit_branch works */
    bool is_breakpoint;
    bool repeats; /* it runs its memory operands over a string, moving their base registers */
    /* It sets every flag that counting may disturb, without reading one or touching memory. */
    bool overwrites_flags;

    /* It adds `amount`, or else register `by`, to all 64 bits of `reg`, and does no more to it. */
    struct {
        uint8_t reg, by;
        int32_t amount;
    } stride;

    uint8_t memory_count;
    uintptr_t target;           /* of a direct branch, jump or call */
    uintptr_t relative_address; /* that an operand gives relative to the pc, or 0 */
    struct memory_operand memory[MAX_MEMORY_OPERANDS];   /* undefined past `memory_count` */
    alignas(8) uint8_t detail[INSTRUCTION_DETAIL_BYTES]; /* the back end's own */
};

static inline uintptr_t instruction_end(const struct instruction *instruction)
{
    return instruction->pc + instruction->length;
}

static inline int weight_of(struct weight weight, enum engine_counter counter)
{
    int amount = counter >= ENGINE_SINGLE_OPERATIONS ? weight.operations : 1;
    return weight.counters >> counter & 1 ? amount : 0;
}

#endif
