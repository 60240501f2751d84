/* The steps are compiled twice. The second copy, in which the compiler knows that there is no
 * prefix but REX and no rare trait, serves nine instructions in ten at half the cost. */
#include "engine/x86_64/decode.h"

#include <string.h>

#include "engine/x86_64/parts.h"

const char arch_cut_short[] = "the program has an instruction that runs off the end of its code";

bool arch_thread_pointer_may_move;

enum {
    RARE_TRAITS = FORM_HAS_OFFSET | FORM_HAS_VECTOR_INDEX | FORM_NEEDS_DISTINCT_REGISTERS |
                  FORM_IS_DOT_PRODUCT
};

/* A copy of the code, padded with zeros so that no step need check for its end. */
enum { FETCHED_BYTES = 16, PADDED_BYTES = 48, PAGE_BYTES = 4096 };

/* Sign-extended. It may have no bytes. */
static int64_t constant_at(const uint8_t *bytes, unsigned size)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    unsigned unused = -8 * size % 64;
    return (int64_t)(value << unused) >> unused & -(int64_t)(size != 0);
}

static struct encoding *encoding_in(struct instruction *instruction)
{
    return (struct encoding *)instruction->detail;
}

STEP void note_registers(const struct parts *parts, struct instruction *instruction)
{
    unsigned roles = parts->form->roles, reg = parts_reg(parts), rm = parts_rm(parts);
    /* Without REX, the bytes from the fifth on are the second bytes of the first four registers. */
    if ((roles & (REG_IS_BYTE | RM_IS_BYTE)) && !parts->prefixes.has_rex) {
        reg &= roles & REG_IS_BYTE ? 3 : 7;
        rm &= roles & RM_IS_BYTE ? 3 : 7;
    }
    instruction->registers =
        parts->form->registers | !!(roles & REG_IS_USED) << reg | !!(roles & RM_IS_USED) << rm;
    instruction->written =
        parts->form->written | !!(roles & REG_IS_WRITTEN) << reg | !!(roles & RM_IS_WRITTEN) << rm;
    if (parts->prefixes.map >= MAP_VEX_1) {
        instruction->registers |= !!(roles & VVVV_IS_USED) << parts->prefixes.vvvv;
        instruction->written |= !!(roles & VVVV_IS_WRITTEN) << parts->prefixes.vvvv;
    }
}

STEP void note_relative(const struct parts *parts, struct address *address,
                        struct instruction *instruction)
{
    struct encoding *encoding = encoding_in(instruction);
    address->displacement += (int64_t)instruction_end(instruction);
    if (parts->prefixes.is_32_bit)
        address->displacement = (uint32_t)address->displacement;
    instruction->relative_address = (uintptr_t)address->displacement;
    encoding->modrm_offset = (uint8_t)(parts->prefixes.length + 1);
    encoding->extends_base = parts->prefixes.features & HAS_B;
    encoding->extends_index = parts->prefixes.features & HAS_X;
}

/* The address in ModRM, or the offset after the opcode. */
STEP struct address read_address(const struct parts *parts, struct instruction *instruction)
{
    const struct prefixes *prefixes = &parts->prefixes;
    const uint8_t *modrm = parts->modrm;
    struct address address = address_of(prefixes->origin, NO_REGISTER, 0);
    if (parts->traits & FORM_HAS_OFFSET) {
        address.displacement = constant_at(modrm, parts->address_length);
        if (prefixes->is_32_bit)
            address.displacement = (uint32_t)address.displacement;
        return address;
    }

    bool has_sib = modrm_has_sib(modrm), has_lanes = parts->traits & FORM_HAS_VECTOR_INDEX;
    unsigned size = parts->address_length - has_sib;
    address.displacement = constant_at(modrm + 1 + has_sib, size);
    if (prefixes->map >= MAP_EVEX_1 && size == 1)
        address.displacement *= 1 << parts->form->displacement_shift;
    if (!modrm_lacks_base(modrm)) {
        address.base = extended(modrm[has_sib], prefixes->features, HAS_B);
        instruction->registers |= REGISTER_BIT(address.base);
    } else if (!has_sib) {
        note_relative(parts, &address, instruction);
    }
    unsigned index = extended(modrm[1] >> 3, prefixes->features, HAS_X);
    if (has_lanes || (has_sib & (index != SIB_NO_INDEX))) {
        address.index = has_lanes ? NO_REGISTER : index;
        address.scale = 1 << (modrm[1] >> 6);
        instruction->registers |= REGISTER_BIT(address.index);
    }
    if (prefixes->is_32_bit) {
        address.is_32_bit =
            address.base != NO_REGISTER || address.index != NO_REGISTER || has_lanes;
        if (!address.is_32_bit)
            address.displacement = (uint32_t)address.displacement;
    }
    return address;
}

static struct lanes lanes_of(const struct parts *parts, unsigned size)
{
    const struct prefixes *prefixes = &parts->prefixes;
    unsigned index_size = parts->opcode & 1 ? 8 : 4;
    unsigned count =
        (16U << (prefixes->key >> KEY_L_SHIFT & 3)) / (size > index_size ? size : index_size);
    return (struct lanes){
        .index_register = vector_register(count * index_size, parts_vector_index(parts)),
        .mask_register = prefixes->mask ? mask_register(prefixes->mask)
                                        : vector_register(count * size, prefixes->vvvv),
        .count = (uint8_t)count,
        .index_size = (uint8_t)index_size,
        .mask_is_vector = !prefixes->mask,
    };
}

STEP struct address implicit_address(const struct parts *parts, struct form_operand operand)
{
    struct address address =
        address_of(operand.traits & OPERAND_TAKES_SEGMENT ? parts->prefixes.origin : FROM_ZERO,
                   operand.base == BASE_IS_IN_REG ? parts_reg(parts) : operand.base,
                   operand.traits & OPERAND_IS_PUSHED ? -operand.size : 0);
    address.is_32_bit = parts->prefixes.is_32_bit && !(operand.traits & OPERAND_IS_STACK);
    return address;
}

STEP void note_operand(const struct parts *parts, struct form_operand operand,
                       struct address address, struct instruction *instruction)
{
    if (operand.base != BASE_IS_EXPLICIT)
        address = implicit_address(parts, operand);
    if ((operand.traits & OPERAND_IS_POPPED_INTO) && address.base == RSP)
        address.displacement += operand.size;
    bool writes = operand.traits & OPERAND_IS_WRITE;
    bool is_plain = operand.traits & OPERAND_CAN_BE_PLAIN;
    unsigned counter = ENGINE_BIT(ENGINE_PLAIN_READS + writes);
    is_plain &= !(instruction->weight.counters & counter);
    instruction->weight.counters |= is_plain ? counter : 0;

    struct memory_operand *memory = &instruction->memory[instruction->memory_count++];
    *memory = (struct memory_operand){
        .address = address,
        .size = operand.size,
        .access = writes ? ACCESS_WRITE : ACCESS_READ,
        .may_be_masked = parts->prefixes.mask || (operand.traits & OPERAND_IS_MASKED),
        .is_plain = is_plain,
    };
    if ((operand.traits & OPERAND_IS_INDEXED) && operand.base != BASE_IS_EXPLICIT) {
        memory->detail = OPERAND_ADDS_AL;
    } else if (operand.traits & OPERAND_IS_INDEXED) {
        memory->has_bit_offset = true;
        memory->bit_offset = (uint8_t)parts_reg(parts);
    }
    if (parts->traits & FORM_HAS_VECTOR_INDEX)
        memory->lanes = lanes_of(parts, operand.size);
}

STEP int64_t immediate_of(const struct parts *parts)
{
    unsigned size = parts->form->immediate_size;
    return constant_at(parts->modrm + !!(parts->traits & FORM_HAS_MODRM) + parts->address_length,
                       size);
}

STEP void note_flow(const struct parts *parts, struct address address,
                    struct instruction *instruction)
{
    struct encoding *encoding = encoding_in(instruction);
    enum flow flow = instruction->flow;
    if (flow == FLOW_BRANCH || flow == FLOW_JUMP || flow == FLOW_CALL) {
        instruction->target = instruction_end(instruction) + (uintptr_t)immediate_of(parts);
        encoding->condition = parts->opcode & 0xf;
    } else if (flow == FLOW_RETURN) {
        encoding->popped_bytes = (uint16_t)immediate_of(parts);
    } else if (flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL) {
        encoding->target_register =
            parts->traits & FORM_HAS_ADDRESS ? NO_REGISTER : parts_rm(parts);
        encoding->target_address = address;
    }
}

STEP void note_stride(const struct parts *parts, struct address address,
                      struct instruction *instruction)
{
    enum stride_rule rule = parts->form->stride_rule;
    unsigned reg = (unsigned)__builtin_ctz(instruction->written);
    int64_t amount = 0;
    if (rule == STRIDE_PUSH || rule == STRIDE_POP) {
        if ((parts->form->roles & RM_IS_USED) && parts_rm(parts) == RSP)
            return;
        reg = RSP;
        amount = rule == STRIDE_PUSH ? -8 : 8;
    } else if (rule == STRIDE_ADDRESS) {
        if (address.base != reg || address.index != NO_REGISTER || address.is_32_bit)
            return;
        amount = address.displacement;
    } else if (rule == STRIDE_ADD_REGISTER) {
        instruction->stride.by = (uint8_t)(parts_reg(parts) ^ parts_rm(parts) ^ reg);
    } else if (rule == STRIDE_INCREMENT || rule == STRIDE_DECREMENT) {
        amount = rule == STRIDE_INCREMENT ? 1 : -1;
    } else {
        amount = rule == STRIDE_ADD_IMMEDIATE ? immediate_of(parts) : -immediate_of(parts);
    }
    if (amount == (int32_t)amount) {
        instruction->stride.reg = (uint8_t)reg;
        instruction->stride.amount = (int32_t)amount;
    }
}

/* In each 128 bits: the products that the immediate selects, and the additions that join them. */
static void weigh_dot_product(struct weight *weight, unsigned immediate)
{
    unsigned lanes = weight->counters & ENGINE_BIT(ENGINE_DOUBLE_OPERATIONS) ? 2 : 4, products = 0;
    for (unsigned lane = 0; lane < lanes; lane++)
        products += immediate >> (4 + lane) & 1;
    weight->operations *= products ? 2 * products - 1 : 0;
}

/* Returns the address in ModRM, or the offset. */
STEP struct address describe(const struct parts *parts, struct instruction *instruction)
{
    const struct form *form = parts->form;
    instruction->length = (uint8_t)parts->length;
    instruction->weight = form->weight;
    instruction->flow = form->flow;
    instruction->can_invert = parts->traits & FORM_CAN_INVERT;
    instruction->is_breakpoint = parts->traits & FORM_IS_BREAKPOINT;
    instruction->repeats = parts->traits & FORM_REPEATS;
    instruction->overwrites_flags = parts->traits & FORM_OVERWRITES_FLAGS;
    instruction->memory_count = 0;
    instruction->target = instruction->relative_address = 0;
    instruction->stride.reg = instruction->stride.by = NO_REGISTER;
    instruction->stride.amount = 0;
    *encoding_in(instruction) = (struct encoding){0};
    note_registers(parts, instruction);

    struct address address = {0};
    if (parts->traits & (FORM_HAS_ADDRESS | FORM_HAS_OFFSET))
        address = read_address(parts, instruction);
    for (unsigned i = 0; i < MAX_MEMORY_OPERANDS && form->operands[i]; i++)
        note_operand(parts, form_operands[form->operands[i]], address, instruction);

    if (form->flow != FLOW_NEXT)
        note_flow(parts, address, instruction);
    if (form->stride_rule != STRIDE_NONE)
        note_stride(parts, address, instruction);
    if (parts->prefixes.features & HAS_LOCK)
        instruction->weight.counters |= ENGINE_BIT(ENGINE_SYNCHRONISATIONS);
    if (parts->traits & FORM_IS_DOT_PRODUCT)
        weigh_dot_product(&instruction->weight, (unsigned)immediate_of(parts));
    return address;
}

static enum emulation emulation_of_address(const struct parts *parts)
{
    const struct form *form = parts->form;
    if (parts->traits & FORM_HAS_OFFSET)
        return EMULATE_OFFSET;
    if (parts->traits & FORM_HAS_VECTOR_INDEX)
        return EMULATE_LANES;
    bool has_high_byte =
        (form->roles & REG_IS_BYTE) && !parts->prefixes.has_rex && parts_reg(parts) >= 4;
    return has_high_byte ? EMULATE_ADDRESS_WITHOUT_REX : EMULATE_ADDRESS;
}

/* For an instruction with a GS prefix. Fails where an address-size prefix does more than to cut one
 * address short, since the rewritten instruction cannot have that prefix. */
static const char *note_gs(const struct parts *parts, struct address address,
                           struct instruction *instruction)
{
    const struct form *form = parts->form;
    struct encoding *encoding = encoding_in(instruction);
    if ((parts->traits & (FORM_HAS_ADDRESS | FORM_HAS_OFFSET)) &&
        !(parts->traits & FORM_IGNORES_SEGMENT)) {
        encoding->emulation = emulation_of_address(parts);
        encoding->target_address = address;
    }
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        struct form_operand operand = form_operands[form->operands[i]];
        if (operand.base == BASE_IS_EXPLICIT)
            encoding->target_address = instruction->memory[i].address;
        else if (operand.traits & OPERAND_TAKES_SEGMENT)
            encoding->emulation = operand.base == RSI   ? EMULATE_STRING
                                  : operand.base == RDI ? EMULATE_MASKED_STORE
                                                        : EMULATE_TABLE_LOOKUP;
    }
    bool needs_64_bits =
        (parts->traits & FORM_HAS_SEVERAL_ADDRESSES) || encoding->emulation == EMULATE_STRING;
    return (parts->traits & FORM_HIDES_ADDRESS) || (needs_64_bits && parts->prefixes.is_32_bit)
               ? "the program uses the GS segment in a way that the engine cannot imitate"
               : NULL;
}

static const char *obstacle_of(enum special special)
{
    switch (special) {
    case SPECIAL_WRITES_FS_BASE:
        return "the program moves its thread pointer";
    case SPECIAL_LOADS_SEGMENT:
        return "the program loads a selector into FS or GS";
    case SPECIAL_TRANSACTION:
        return "the program uses hardware transactions";
    case SPECIAL_FAR:
        return "the program makes a far jump, call or return";
    case SPECIAL_OTHER_CONTEXT:
        return "the program uses an instruction that leaves for another context";
    default:
        return "the program has an instruction that the engine cannot decode";
    }
}

/* The kernel takes this for a system call of a 32-bit program. */
static const char *check_interrupt(const struct instruction *instruction)
{
    enum { INTERRUPT = 0xcd, OLD_SYSTEM_CALL = 0x80 };
    const uint8_t *end = instruction->bytes + instruction->length;
    return instruction->flow == FLOW_OPAQUE && instruction->length >= 2 && end[-2] == INTERRUPT &&
                   end[-1] == OLD_SYSTEM_CALL
               ? "the program makes a 32-bit system call"
               : NULL;
}

/* Works on a copy, since another thread may be rewriting the code. */
static const char *decode_within(uintptr_t pc, size_t size, struct instruction *instruction)
{
    uint8_t bytes[PADDED_BYTES] = {0};
    if (size >= FETCHED_BYTES)
        memcpy(bytes, (const void *)pc, FETCHED_BYTES);
    else
        memcpy(bytes, (const void *)pc, size);
    struct parts parts = parts_find(bytes);
    if (parts.length > size && size < MAX_INSTRUCTION_LENGTH)
        return arch_cut_short;
    if (parts.length > MAX_INSTRUCTION_LENGTH)
        return obstacle_of(SPECIAL_UNKNOWN);
    enum special special = parts.form->special;
    if (special >= SPECIAL_UNKNOWN ||
        (special == SPECIAL_WRITES_FS_BASE && !arch_thread_pointer_may_move))
        return obstacle_of(special);
    instruction->pc = pc;
    memcpy(instruction->bytes, bytes, sizeof instruction->bytes);
    struct address address = describe(&parts, instruction);
    if (check_interrupt(instruction))
        return check_interrupt(instruction);
    if (special)
        encoding_in(instruction)->emulation =
            EMULATE_READING_GS_BASE + special - SPECIAL_READS_GS_BASE;
    return parts.prefixes.origin == FROM_SECOND_POINTER ? note_gs(&parts, address, instruction)
                                                        : NULL;
}

__attribute__((noinline)) static const char *decode_any(uintptr_t pc, uintptr_t limit,
                                                        struct instruction *instruction)
{
    /* The next page may be gone, so it is read only for an instruction that reaches into it. */
    size_t size = limit - pc, in_page = PAGE_BYTES - pc % PAGE_BYTES;
    for (size_t tried = size < in_page ? size : in_page;; tried = size) {
        const char *failure = decode_within(pc, tried, instruction);
        if (failure != arch_cut_short || tried == size)
            return failure;
    }
}

const char *arch_decode(uintptr_t pc, uintptr_t limit, struct instruction *instruction)
{
    uint8_t bytes[2 * FETCHED_BYTES] = {0};
    if (limit - pc < FETCHED_BYTES || pc % PAGE_BYTES > PAGE_BYTES - FETCHED_BYTES)
        return decode_any(pc, limit, instruction);
    memcpy(bytes, (const void *)pc, FETCHED_BYTES);

    /* Any other prefix is taken for an opcode, which the tables do not have. */
    struct parts parts = {0};
    prefixes_read_rex_and_escape(&parts.prefixes, bytes);
    parts_find_form(&parts, bytes);
    if (parts.form->special || (parts.traits & RARE_TRAITS) ||
        (parts.prefixes.features & parts.form->forbidden))
        return decode_any(pc, limit, instruction);
    parts.traits &= ~RARE_TRAITS;
    parts_find_length(&parts);
    instruction->pc = pc;
    memcpy(instruction->bytes, bytes, sizeof instruction->bytes);
    describe(&parts, instruction);
    return check_interrupt(instruction);
}
