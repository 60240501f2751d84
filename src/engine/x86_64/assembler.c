#include "engine/x86_64/assembler.h"

#include <string.h>

#include "engine/x86_64/prefixes.h"

enum opcode {
    OPCODE_PUSH = 0x50,
    OPCODE_POP = 0x58,
    OPCODE_GROUP_1 = 0x81,
    OPCODE_GROUP_1_SHORT = 0x83,
    OPCODE_EXCHANGE = 0x87,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD_BYTE = 0x8a,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_CONSTANT = 0xb8,
    OPCODE_RET = 0xc3,
    OPCODE_STORE_BYTE_CONSTANT = 0xc6,
    OPCODE_STORE_CONSTANT = 0xc7,
    OPCODE_LOOP = 0xe2,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_CALL = 0xe8,
    OPCODE_JMP = 0xe9,
    OPCODE_JMP_SHORT = 0xeb,
    OPCODE_GROUP_3 = 0xf7,
    OPCODE_GROUP_5 = 0xff,
    OPCODE_STORE_VECTOR = 0x11, /* these two are in VEX's first map */
    OPCODE_STORE_MASK = 0x91,
    OPCODE_GROUP_16 = 0x0f18,
    OPCODE_JCC = 0x0f80,
    OPCODE_SETCC = 0x0f90,
    OPCODE_MOVZX_BYTE = 0x0fb6,
    OPCODE_MOVZX_WORD = 0x0fb7,
    OPCODE_BSWAP = 0x0fc8,
};

/* What ModRM's middle field selects in a group. */
enum {
    GROUP_1_ADD = 0,
    GROUP_3_NOT = 2,
    GROUP_5_JMP = 4,
    GROUP_5_PUSH = 6,
    GROUP_16_PREFETCHT0 = 1
};

static bool fits_32(int64_t value)
{
    return value == (int32_t)value;
}

bool asm_can_reach(const void *from, uintptr_t to)
{
    /* The margin covers the length of the instruction at `from`. */
    int64_t distance = (int64_t)(to - (uintptr_t)from);
    return distance > INT32_MIN + 64 && distance < INT32_MAX - 64;
}

void asm_padding(struct code *code, size_t count)
{
    /* The no-ops that the processors' manuals recommend, by length. */
    enum { LONGEST = 9 };
    static const uint8_t no_ops[LONGEST][LONGEST] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
        {0x66, 0x0f, 0x1f, 0x84},
    };
    for (size_t length; count; count -= length) {
        length = count < LONGEST ? count : LONGEST;
        asm_bytes(code, no_ops[length - 1], length);
    }
}

/* Each common size apart, so that none is a call of memcpy. */
static inline void put(struct code *code, uint64_t value, size_t size)
{
    if (size == 1)
        asm_bytes(code, &value, 1);
    else if (size == 4)
        asm_bytes(code, &value, 4);
    else if (size == 8)
        asm_bytes(code, &value, 8);
    else if (size)
        asm_bytes(code, &value, size);
}

/* ModRM and SIB bytes have the same three fields. */
static uint8_t fields(unsigned top, unsigned middle, unsigned low)
{
    return (uint8_t)(top << 6 | (middle & 7) << 3 | (low & 7));
}

static unsigned is_extended(unsigned reg)
{
    return reg >= R8 && reg <= R15;
}

static inline void put_opcode(struct code *code, unsigned opcode, bool wide, unsigned reg,
                              unsigned index, unsigned base)
{
    unsigned rex =
        (unsigned)wide << 3 | is_extended(reg) << 2 | is_extended(index) << 1 | is_extended(base);
    if (rex)
        put(code, PREFIX_REX | rex, 1);
    if (opcode > UINT8_MAX)
        put(code, opcode >> 8, 1);
    put(code, opcode, 1);
}

static void put_register_form(struct code *code, unsigned opcode, bool wide, enum reg reg,
                              enum reg rm)
{
    put_opcode(code, opcode, wide, reg, NO_REGISTER, rm);
    put(code, fields(MOD_REGISTER, reg, rm), 1);
}

/* `immediate_size` is the number of bytes that will follow, which a RIP-relative address must skip.
 */
static void put_any_memory_form(struct code *code, unsigned opcode, bool wide, unsigned reg,
                                struct address address, size_t immediate_size)
{
    if (address.origin != FROM_ZERO)
        put(code, address.origin == FROM_THREAD_POINTER ? PREFIX_FS : PREFIX_GS, 1);
    if (address.is_32_bit)
        put(code, PREFIX_ADDRESS_SIZE, 1);
    put_opcode(code, opcode, wide, reg, address.index, address.base);

    uint64_t displacement = (uint64_t)address.displacement;
    unsigned scale = (unsigned)__builtin_ctz(address.scale);
    unsigned index = address.index == NO_REGISTER ? SIB_NO_INDEX : address.index;
    if (!fits_32(address.displacement)) {
        put(code, fields(MOD_NO_DISPLACEMENT, reg, RM_RIP), 1);
        put(code, displacement - (uintptr_t)(code->next + 4 + immediate_size), 4);
    } else if (address.base == NO_REGISTER) {
        put(code, fields(MOD_NO_DISPLACEMENT, reg, RM_SIB), 1);
        put(code, fields(scale, index, SIB_NO_BASE), 1);
        put(code, displacement, 4);
    } else {
        bool is_short = address.displacement == (int8_t)address.displacement;
        bool has_none = address.displacement == 0 && (address.base & 7) != RM_RIP;
        bool needs_sib = address.index != NO_REGISTER || (address.base & 7) == RM_SIB;
        put(code,
            fields(has_none   ? MOD_NO_DISPLACEMENT
                   : is_short ? MOD_DISPLACEMENT_8
                              : MOD_DISPLACEMENT_32,
                   reg, needs_sib ? RM_SIB : address.base),
            1);
        if (needs_sib)
            put(code, fields(scale, index, address.base), 1);
        put(code, displacement, has_none ? 0 : is_short ? 1 : 4);
    }
}

/* Most operands are fields of the thread's state, or close to a register. */
static inline __attribute__((always_inline)) void
put_memory_form(struct code *code, unsigned opcode, bool wide, unsigned reg, struct address address,
                size_t immediate_size)
{
    struct code local = {.next = code->next}; /* which its bytes cannot alias */
    bool is_simple = address.index == NO_REGISTER && !address.is_32_bit;
    if (is_simple && address.origin == FROM_CPU && address.base == NO_REGISTER) {
        put(&local, PREFIX_GS, 1);
        put_opcode(&local, opcode, wide, reg, NO_REGISTER, NO_REGISTER);
        put(&local, fields(MOD_NO_DISPLACEMENT, reg, RM_SIB), 1);
        put(&local, fields(0, SIB_NO_INDEX, SIB_NO_BASE), 1);
        put(&local, (uint64_t)address.displacement, 4);
    } else if (is_simple && address.origin == FROM_ZERO && address.base != NO_REGISTER &&
               address.displacement && address.displacement == (int8_t)address.displacement) {
        put_opcode(&local, opcode, wide, reg, NO_REGISTER, address.base);
        put(&local, fields(MOD_DISPLACEMENT_8, reg, address.base), 1);
        if ((address.base & 7) == RM_SIB)
            put(&local, fields(0, SIB_NO_INDEX, address.base), 1);
        put(&local, (uint64_t)address.displacement, 1);
    } else {
        put_any_memory_form(code, opcode, wide, reg, address, immediate_size);
        return;
    }
    code->next = local.next;
}

void asm_load(struct code *code, enum reg to, struct address from, unsigned size)
{
    unsigned opcode = size == 1 ? OPCODE_MOVZX_BYTE : size == 2 ? OPCODE_MOVZX_WORD : OPCODE_LOAD;
    put_memory_form(code, opcode, size == 8, to, from, 0);
}

void asm_load_anywhere(struct code *code, enum reg to, struct address from, unsigned size)
{
    if (!fits_32(from.displacement) && !asm_can_reach(code->next, (uintptr_t)from.displacement)) {
        asm_constant(code, to, (uint64_t)from.displacement);
        from = address_of(from.origin, to, 0);
    }
    asm_load(code, to, from, size);
}

void asm_load_al(struct code *code, struct address from)
{
    put_memory_form(code, OPCODE_LOAD_BYTE, false, RAX, from, 0);
}

void asm_store(struct code *code, struct address to, enum reg from)
{
    put_memory_form(code, OPCODE_STORE, true, from, to, 0);
}

void asm_store_constant(struct code *code, struct address to, int32_t value, unsigned size)
{
    size_t length = size == 1 ? 1 : sizeof value;
    put_memory_form(code, size == 1 ? OPCODE_STORE_BYTE_CONSTANT : OPCODE_STORE_CONSTANT, size == 8,
                    0, to, length);
    put(code, (uint32_t)value, length);
}

void asm_store_condition(struct code *code, struct address to, unsigned condition)
{
    put_memory_form(code, OPCODE_SETCC + condition, false, 0, to, 0);
}

void asm_constant(struct code *code, enum reg to, uint64_t value)
{
    bool wide = value > UINT32_MAX;
    if (wide && asm_can_reach(code->next, value)) {
        put_opcode(code, OPCODE_LEA, true, to, NO_REGISTER, NO_REGISTER);
        put(code, fields(MOD_NO_DISPLACEMENT, to, RM_RIP), 1);
        put(code, value - (uintptr_t)(code->next + 4), 4);
        return;
    }
    put_opcode(code, OPCODE_CONSTANT + (to & 7), wide, NO_REGISTER, NO_REGISTER, to);
    put(code, value, wide ? 8 : 4);
    code->is_bound |= wide;
}

void asm_move(struct code *code, enum reg to, enum reg from)
{
    put_register_form(code, OPCODE_LOAD, true, to, from);
}

void asm_low_word(struct code *code, enum reg to, enum reg from)
{
    put_register_form(code, OPCODE_MOVZX_WORD, false, to, from);
}

void asm_low_byte(struct code *code, enum reg to, enum reg from)
{
    put_register_form(code, OPCODE_MOVZX_BYTE, false, to, from);
}

void asm_swap_bytes(struct code *code, enum reg reg)
{
    put_opcode(code, OPCODE_BSWAP + (reg & 7), false, NO_REGISTER, NO_REGISTER, reg);
}

void asm_swap_all_bytes(struct code *code, enum reg reg)
{
    put_opcode(code, OPCODE_BSWAP + (reg & 7), true, NO_REGISTER, NO_REGISTER, reg);
}

void asm_not(struct code *code, enum reg reg)
{
    put_register_form(code, OPCODE_GROUP_3, true, (enum reg)GROUP_3_NOT, reg);
}

void asm_address(struct code *code, enum reg to, struct address address)
{
    address.origin = FROM_ZERO;
    put_memory_form(code, OPCODE_LEA, true, to, address, 0);
}

void asm_add(struct code *code, struct address counter, int32_t amount)
{
    size_t size = amount == (int8_t)amount ? 1 : 4;
    put_memory_form(code, size == 1 ? OPCODE_GROUP_1_SHORT : OPCODE_GROUP_1, true, GROUP_1_ADD,
                    counter, size);
    put(code, (uint32_t)amount, size);
}

void asm_prefetch(struct code *code, struct address address)
{
    put_memory_form(code, OPCODE_GROUP_16, false, GROUP_16_PREFETCHT0, address, 0);
}

void asm_exchange(struct code *code, struct address memory, enum reg reg)
{
    put_memory_form(code, OPCODE_EXCHANGE, true, reg, memory, 0);
}

void asm_push(struct code *code, enum reg from)
{
    put_opcode(code, OPCODE_PUSH + (from & 7), false, NO_REGISTER, NO_REGISTER, from);
}

void asm_pop(struct code *code, enum reg to)
{
    put_opcode(code, OPCODE_POP + (to & 7), false, NO_REGISTER, NO_REGISTER, to);
}

static struct branch put_far_distance(struct code *code)
{
    put(code, 0, 4);
    return (struct branch){code->next - 4};
}

/* Its displacement has 32 bits, which EVEX does not scale. */
void asm_store_vector(struct code *code, struct address to, unsigned from)
{
    enum { NO_VVVV = 15 << 3, EVEX_FIXED_BIT = 4, EVEX_NO_HIGH_V = 8 };
    unsigned kind = from / VECTOR_REGISTERS, number = from % VECTOR_REGISTERS;
    unsigned extensions = (number & 8 ? HAS_R : 0) | (is_extended(to.base) ? HAS_B : 0);
    unsigned first = (~extensions & REX_RXB) << VEX_RXB_SHIFT | VEX_FIRST_MAP;
    if (kind == VECTOR_ZMM || number >= 16) {
        put(code, PREFIX_EVEX, 1);
        put(code, first | (~number & 16), 1);
        put(code, NO_VVVV | EVEX_FIXED_BIT, 1);
        put(code, kind << 5 | EVEX_NO_HIGH_V, 1);
    } else {
        put(code, PREFIX_VEX, 1);
        put(code, first, 1);
        put(code, NO_VVVV | (kind == VECTOR_YMM) << 2, 1);
    }
    put(code, kind == VECTOR_MASK ? OPCODE_STORE_MASK : OPCODE_STORE_VECTOR, 1);
    asm_modrm_with_address(code, fields(0, number, 0), to);
}

void asm_jump_through(struct code *code, struct address through)
{
    put_memory_form(code, OPCODE_GROUP_5, false, GROUP_5_JMP, through, 0);
}

void asm_jump_to(struct code *code, uintptr_t target, enum reg spare)
{
    if (asm_can_reach(code->next, target)) {
        asm_aim(asm_jump(code), (const void *)target);
        return;
    }
    asm_constant(code, spare, target);
    asm_jump_to_register(code, spare);
}

struct branch asm_jump(struct code *code)
{
    put(code, OPCODE_JMP, 1);
    return put_far_distance(code);
}

uint8_t *asm_jump_start(struct branch branch)
{
    return branch.site[-1] == OPCODE_JMP ? branch.site - 1 : NULL;
}

struct branch asm_branch(struct code *code, unsigned condition)
{
    put_opcode(code, OPCODE_JCC + condition, false, NO_REGISTER, NO_REGISTER, NO_REGISTER);
    return put_far_distance(code);
}

static struct short_branch put_short_form(struct code *code, enum opcode opcode)
{
    put(code, opcode, 1);
    put(code, 0, 1);
    return (struct short_branch){code->next - 1};
}

struct short_branch asm_short_jump(struct code *code)
{
    return put_short_form(code, OPCODE_JMP_SHORT);
}

struct short_branch asm_branch_if_rcx_zero(struct code *code)
{
    return put_short_form(code, OPCODE_JRCXZ);
}

struct short_branch asm_branch_unless_rcx_is(struct code *code, bool by_loop)
{
    if (by_loop)
        return put_short_form(code, OPCODE_LOOP);
    struct short_branch is_zero = asm_branch_if_rcx_zero(code), is_not = asm_short_jump(code);
    asm_aim_short(is_zero, code->next);
    return is_not;
}

struct branch asm_call(struct code *code)
{
    put(code, OPCODE_CALL, 1);
    return put_far_distance(code);
}

void asm_return(struct code *code)
{
    put(code, OPCODE_RET, 1);
}

void asm_jump_to_register(struct code *code, enum reg to)
{
    put_register_form(code, OPCODE_GROUP_5, false, (enum reg)GROUP_5_JMP, to);
}

void asm_push_memory(struct code *code, struct address from)
{
    put_memory_form(code, OPCODE_GROUP_5, false, GROUP_5_PUSH, from, 0);
}

struct branch asm_switch(struct code *code)
{
    put_opcode(code, OPCODE_CONSTANT + (R11 & 7), false, NO_REGISTER, NO_REGISTER, R11);
    return put_far_distance(code);
}

/* A jump ignores the REX prefix. */
void asm_set_switch(struct branch branch, bool jumps)
{
    __atomic_store_n(branch.site - 1, jumps ? OPCODE_JMP : OPCODE_CONSTANT + (R11 & 7),
                     __ATOMIC_RELAXED);
}

void asm_aim(struct branch branch, const void *target)
{
    int32_t distance = (int32_t)((uintptr_t)target - (uintptr_t)(branch.site + sizeof distance));
    memcpy(branch.site, &distance, sizeof distance);
}

void asm_aim_short(struct short_branch branch, const void *target)
{
    intptr_t distance = (intptr_t)target - (intptr_t)(branch.site + 1);
    if (distance != (int8_t)distance)
        __builtin_trap();
    *branch.site = (uint8_t)distance;
}

uint8_t asm_modrm_with_base(uint8_t modrm, enum reg base)
{
    return fields(MOD_DISPLACEMENT_32, modrm >> 3, base);
}

void asm_modrm_absolute(struct code *code, uint8_t modrm)
{
    put(code, fields(MOD_NO_DISPLACEMENT, modrm >> 3, RM_SIB), 1);
    put(code, fields(0, SIB_NO_INDEX, SIB_NO_BASE), 1);
}

void asm_modrm_with_address(struct code *code, uint8_t modrm, struct address address)
{
    unsigned index = address.index == NO_REGISTER ? SIB_NO_INDEX : address.index;
    put(code, fields(MOD_DISPLACEMENT_32, modrm >> 3, RM_SIB), 1);
    put(code, fields((unsigned)__builtin_ctz(address.scale), index, address.base), 1);
    put(code, (uint64_t)address.displacement, 4);
}
