/* The decoder's tables. An opcode and a key, which is the other bits that tell instructions apart,
 * lead through a small tree to a form: all that is known of an instruction before its registers and
 * constants are read. The tables hold no pointers, so loading them writes to no page. */
#ifndef ENGINE_X86_64_FORMS_H
#define ENGINE_X86_64_FORMS_H

#include "engine/instruction.h"

enum opcode_map {
    MAP_PRIMARY,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_VEX_1,
    MAP_VEX_2,
    MAP_VEX_3,
    MAP_EVEX_1,
    MAP_EVEX_2,
    MAP_EVEX_3,
    MAP_EVEX_5,
    MAP_EVEX_6,
    MAP_XOP_8,
    MAP_XOP_9,
    MAP_XOP_10,
    MAP_3DNOW, /* whose opcode is its last byte */
    OPCODE_MAPS
};

/* A node of a tree chooses by one field of the key. Bits that a prefix inverts are upright here. */
enum { KEY_FIELD_BITS = 3, KEY_FIELDS = 6 };

enum key {
    KEY_RM = 7, /* ModRM's two fields, in their places */
    KEY_REG = 7 << 3,
    KEY_IS_REGISTER = 1 << 6,
    KEY_W = 1 << 7,
    KEY_66 = 1 << 8,  /* the legacy prefix */
    KEY_PP_SHIFT = 9, /* VEX's two bits; a legacy F3 or F2 counts as it would there */
    KEY_L_SHIFT = 12, /* two bits */
    KEY_EVEX_B = 1 << 14,
    KEY_B = 1 << 15,
};

enum { PP_NONE, PP_66, PP_F3, PP_F2 };

/* What an encoding has, and a form may forbid. The first three are where REX has them. */
enum feature {
    HAS_B = 1 << 0,
    HAS_X = 1 << 1,
    HAS_R = 1 << 2,
    HAS_HIGH_R = 1 << 3,
    HAS_VVVV = 1 << 4, /* any register but the first */
    HAS_VVVV_8 = 1 << 5,
    HAS_HIGH_V = 1 << 6,
    HAS_MASK = 1 << 7,
    HAS_NO_MASK = 1 << 8,
    HAS_ZEROING = 1 << 9,
    HAS_LOCK = 1 << 10,
};

/* Which fields name general registers. Without ModRM, the opcode's low bits stand for rm. */
enum role {
    REG_IS_USED = 1 << 0,
    REG_IS_WRITTEN = 1 << 1,
    REG_IS_BYTE = 1 << 2,
    RM_IS_USED = 1 << 3,
    RM_IS_WRITTEN = 1 << 4,
    RM_IS_BYTE = 1 << 5,
    VVVV_IS_USED = 1 << 6,
    VVVV_IS_WRITTEN = 1 << 7,
};

enum form_trait {
    FORM_HAS_MODRM = 1 << 0,
    FORM_HAS_ADDRESS = 1 << 1, /* in ModRM */
    FORM_HAS_OFFSET = 1 << 2,  /* an absolute address after the opcode */
    FORM_HAS_VECTOR_INDEX = 1 << 3,
    FORM_NEEDS_DISTINCT_REGISTERS = 1 << 4,
    FORM_IS_DOT_PRODUCT = 1 << 5, /* its `operations` are for one product in each 128 bits */
    FORM_CAN_INVERT = 1 << 6,
    FORM_IS_BREAKPOINT = 1 << 7,
    FORM_REPEATS = 1 << 8,
    FORM_OVERWRITES_FLAGS = 1 << 9,
    FORM_IGNORES_SEGMENT = 1 << 10,       /* its address is only a number */
    FORM_HIDES_ADDRESS = 1 << 11,         /* which a segment prefix may change */
    FORM_HAS_SEVERAL_ADDRESSES = 1 << 12, /* lanes, rows, or a destination in a register */
};

/* How an instruction's `stride` is found. */
enum stride_rule {
    STRIDE_NONE,
    STRIDE_PUSH,
    STRIDE_POP,
    STRIDE_INCREMENT,
    STRIDE_DECREMENT,
    STRIDE_ADD_IMMEDIATE,
    STRIDE_SUBTRACT_IMMEDIATE,
    STRIDE_ADD_REGISTER,
    STRIDE_ADDRESS,
};

/* Why a form cannot simply be copied. */
enum special {
    SPECIAL_NONE,
    SPECIAL_READS_GS_BASE,
    SPECIAL_WRITES_GS_BASE,
    SPECIAL_WRITES_FS_BASE,
    /* The rest cannot be translated. */
    SPECIAL_UNKNOWN,
    SPECIAL_LOADS_SEGMENT,
    SPECIAL_TRANSACTION,
    SPECIAL_FAR,
    SPECIAL_OTHER_CONTEXT,
};

struct form {
    struct weight weight;        /* but for plain accesses and a lock prefix */
    uint16_t registers, written; /* that no field names */
    uint16_t forbidden;          /* enum feature */
    uint16_t traits;
    uint8_t roles;
    uint8_t immediate_size;
    uint8_t displacement_shift; /* EVEX scales a displacement of one byte */
    uint8_t flow, stride_rule, special;
    uint8_t operands[MAX_MEMORY_OPERANDS]; /* in form_operands, up to the first 0 */
};

/* An operand's base, where that is not a fixed register. */
enum { BASE_IS_EXPLICIT = NO_REGISTER + 1, BASE_IS_IN_REG };

enum operand_trait {
    OPERAND_IS_WRITE = 1 << 0,
    OPERAND_TAKES_SEGMENT = 1 << 1,
    OPERAND_IS_STACK = 1 << 2, /* so its address has 64 bits, whatever the prefixes */
    OPERAND_IS_PUSHED = 1 << 3,
    OPERAND_IS_POPPED_INTO = 1 << 4, /* its address is taken after the stack pointer has moved */
    OPERAND_CAN_BE_PLAIN = 1 << 5,
    OPERAND_IS_MASKED = 1 << 6,
    OPERAND_IS_INDEXED = 1 << 7, /* an implicit one by AL, and an explicit one by a bit offset */
};

struct form_operand {
    uint16_t size;
    uint8_t base, traits;
};

/* A link is a form's number, or else LINK_IS_NODE with a field of the key and a place in
 * form_nodes. The first form is SPECIAL_UNKNOWN. */
enum { LINK_IS_NODE = 1 << 15, LINK_FIELD_SHIFT = 12, LINK_PLACE_UNIT = 4 };

#pragma GCC visibility push(hidden)
extern const uint16_t form_roots[OPCODE_MAPS][256];
extern const uint16_t form_nodes[];
extern const struct form_operand form_operands[];
extern const struct form forms[];
#pragma GCC visibility pop

static inline const struct form *form_find(enum opcode_map map, uint8_t opcode, unsigned key)
{
    unsigned link = form_roots[map][opcode];
    while (link & LINK_IS_NODE) {
        unsigned field = (link - LINK_IS_NODE) >> LINK_FIELD_SHIFT;
        unsigned place = link % (1U << LINK_FIELD_SHIFT) * LINK_PLACE_UNIT;
        link = form_nodes[place + (key >> field * KEY_FIELD_BITS) % (1U << KEY_FIELD_BITS)];
    }
    return &forms[link];
}

#endif
