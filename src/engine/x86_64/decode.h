/* Decodes an x86-64 instruction, with Zydis. */
#ifndef ENGINE_X86_64_DECODE_H
#define ENGINE_X86_64_DECODE_H

#include "engine/x86_64/assembler.h"

/* An instruction's `detail`. */
struct __attribute__((may_alias)) encoding {
    struct address target_address; /* of an indirect branch whose target_register is NO_REGISTER */
    uint8_t target_register;
    uint8_t condition;     /* of a jcc */
    uint16_t popped_bytes; /* of a return, besides the address */
    uint8_t modrm_offset;  /* 0 if no operand is relative to RIP; the displacement follows */
    bool extends_base, extends_index; /* prefix bits that RIP-relative addressing ignores */
};

_Static_assert(sizeof(struct encoding) <= INSTRUCTION_DETAIL_BYTES, "it fits");

static inline const struct encoding *encoding_of(const struct instruction *instruction)
{
    return (const struct encoding *)instruction->detail;
}

/* A memory operand's `detail`: xlat adds %al to the address. */
enum { OPERAND_ADDS_AL = 1 };

/* As arch_decode. */
const char *decode_instruction(uintptr_t pc, uintptr_t limit, struct instruction *instruction);

#endif
