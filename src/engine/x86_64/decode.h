/* Decodes an x86-64 instruction. */
#ifndef ENGINE_X86_64_DECODE_H
#define ENGINE_X86_64_DECODE_H

#include "engine/x86_64/assembler.h"

/* How an instruction that uses GS, or changes FS, is translated. */
enum emulation {
    EMULATE_NOTHING,
    EMULATE_ADDRESS,
    EMULATE_ADDRESS_WITHOUT_REX, /* since it names AH, CH, DH or BH */
    EMULATE_OFFSET,
    EMULATE_LANES,
    EMULATE_TABLE_LOOKUP,
    EMULATE_MASKED_STORE,
    EMULATE_STRING,
    EMULATE_READING_GS_BASE, /* from here on, in the order of enum special */
    EMULATE_WRITING_GS_BASE,
    EMULATE_WRITING_FS_BASE,
};

/* An instruction's `detail`. */
struct __attribute__((may_alias)) encoding {
    /* Of an indirect branch whose target_register is NO_REGISTER, or of an operand in GS. */
    struct address target_address;
    uint8_t target_register;
    uint8_t condition;     /* of a jcc */
    uint16_t popped_bytes; /* of a return, besides the address */
    uint8_t modrm_offset;  /* 0 if no operand is relative to RIP; the displacement follows */
    bool extends_base, extends_index; /* prefix bits that RIP-relative addressing ignores */
    uint8_t emulation;
};

_Static_assert(sizeof(struct encoding) <= INSTRUCTION_DETAIL_BYTES, "it fits");

static inline const struct encoding *encoding_of(const struct instruction *instruction)
{
    return (const struct encoding *)instruction->detail;
}

/* A memory operand's `detail`: xlat adds %al to the address. */
enum { OPERAND_ADDS_AL = 1 };

#endif
