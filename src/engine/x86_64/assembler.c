#include "engine/x86_64/assembler.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum opcode {
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_ADDRESS_SIZE = 0x67,
    PREFIX_REX = 0x40,
    OPCODE_PUSH = 0x50,
    OPCODE_POP = 0x58,
    OPCODE_GROUP_1 = 0x81,
    OPCODE_GROUP_1_SHORT = 0x83,
    OPCODE_EXCHANGE = 0x87,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_CONSTANT = 0xb8,
    OPCODE_STORE_BYTE_CONSTANT = 0xc6,
    OPCODE_STORE_CONSTANT = 0xc7,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_JMP = 0xe9,
    OPCODE_JMP_SHORT = 0xeb,
    OPCODE_GROUP_5 = 0xff,
    OPCODE_GROUP_16 = 0x0f18,
    OPCODE_JCC = 0x0f80,
    OPCODE_MOVZX_BYTE = 0x0fb6,
    OPCODE_MOVZX_WORD = 0x0fb7,
    OPCODE_BSWAP = 0x0fc8,
};

/* What ModRM's middle field selects in a group. */
enum { GROUP_1_ADD = 0, GROUP_5_JMP = 4, GROUP_16_PREFETCHT0 = 1 };

enum { MOD_NO_DISPLACEMENT, MOD_DISPLACEMENT_8, MOD_DISPLACEMENT_32, MOD_REGISTER };
enum { RM_SIB = 4, RM_RIP = 5, SIB_NO_INDEX = 4, SIB_NO_BASE = 5 };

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

void asm_bytes(struct code *code, const void *bytes, size_t count)
{
    memcpy(code->next, bytes, count);
    code->next += count;
}

void asm_padding(struct code *code, size_t count)
{
    ZydisEncoderNopFill(code->next, count);
    code->next += count;
}

static void put(struct code *code, uint64_t value, size_t size)
{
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

static void put_opcode(struct code *code, unsigned opcode, bool wide, unsigned reg, unsigned index,
                       unsigned base)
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
static void put_memory_form(struct code *code, unsigned opcode, bool wide, unsigned reg,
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

void asm_constant(struct code *code, enum reg to, uint64_t value)
{
    bool wide = value > UINT32_MAX;
    if (wide && asm_can_reach(code->next, value)) {
        asm_address(code, to, address_of(FROM_ZERO, NO_REGISTER, (int64_t)value));
        return;
    }
    put_opcode(code, OPCODE_CONSTANT + (to & 7), wide, NO_REGISTER, NO_REGISTER, to);
    put(code, value, wide ? 8 : 4);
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

bool asm_store_vector(struct code *code, struct address to, unsigned zydis_register)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(zydis_register);
    bool is_mask = class == ZYDIS_REGCLASS_MASK;
    bool needs_evex = class == ZYDIS_REGCLASS_ZMM || ZydisRegisterGetId(zydis_register) >= 16;
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
        .allowed_encodings =
            needs_evex ? ZYDIS_ENCODABLE_ENCODING_EVEX : ZYDIS_ENCODABLE_ENCODING_VEX,
        .mnemonic = is_mask ? ZYDIS_MNEMONIC_KMOVW : ZYDIS_MNEMONIC_VMOVUPS,
    };
    ZydisEncoderOperand *operand = request.operands;
    operand->type = ZYDIS_OPERAND_TYPE_MEMORY;
    operand->mem.base = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, to.base);
    operand->mem.displacement = to.displacement;
    operand->mem.size =
        is_mask ? 2 : ZydisRegisterGetWidth(request.machine_mode, zydis_register) / 8;
    if (needs_evex)
        *++operand = (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER,
                                           .reg.value = ZYDIS_REGISTER_K0};
    *++operand =
        (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = zydis_register};
    request.operand_count = (uint8_t)(operand - request.operands + 1);

    ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, code->next, &length)))
        return false;
    code->next += length;
    return true;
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
    put_register_form(code, OPCODE_GROUP_5, false, (enum reg)GROUP_5_JMP, spare);
}

struct branch asm_jump(struct code *code)
{
    put(code, OPCODE_JMP, 1);
    return put_far_distance(code);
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

void asm_aim(struct branch branch, const void *target)
{
    int32_t distance = (int32_t)((uintptr_t)target - (uintptr_t)(branch.site + sizeof distance));
    memcpy(branch.site, &distance, sizeof distance);
}

void asm_aim_short(struct short_branch branch, const void *target)
{
    *branch.site = (uint8_t)((uintptr_t)target - (uintptr_t)(branch.site + 1));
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
