#include "engine/decoder/probe.h"

#include <string.h>

#include "engine/decoder/reference.h"
#include "engine/x86_64/prefixes.h"

/* An instruction to be made. An address has a displacement of one byte, which is 1. */
struct sample {
    enum opcode_map map;
    uint8_t opcode;
    unsigned key, features;
    unsigned vvvv, index;
    bool has_fs;
};

/* As an immediate, it selects one product of a dot product. */
enum { FILLER = 0x10, SAMPLE_BYTES = 32 };

static bool is_evex(enum opcode_map map)
{
    return map >= MAP_EVEX_1 && map <= MAP_EVEX_6;
}

static bool is_legacy(enum opcode_map map)
{
    return map <= MAP_0F3A || map == MAP_3DNOW;
}

unsigned probe_key_bits(enum opcode_map map)
{
    unsigned common = KEY_RM | KEY_REG | KEY_IS_REGISTER | KEY_W | 3 << KEY_PP_SHIFT;
    return common | (is_legacy(map) ? KEY_66 | KEY_B
                     : is_evex(map) ? 3 << KEY_L_SHIFT | KEY_EVEX_B
                                    : 1 << KEY_L_SHIFT);
}

static uint8_t *put_legacy_prefixes(const struct sample *sample, uint8_t *at)
{
    unsigned pp = sample->key >> KEY_PP_SHIFT & 3;
    if (sample->key & KEY_66)
        *at++ = PREFIX_OPERAND_SIZE;
    if (pp >= PP_F3)
        *at++ = pp == PP_F3 ? PREFIX_REP : PREFIX_REPNE;
    *at++ = PREFIX_REX | (sample->key & KEY_W ? REX_W : 0) | (sample->key & KEY_B ? HAS_B : 0) |
            (sample->features & REX_RXB);
    if (sample->map != MAP_PRIMARY)
        *at++ = PREFIX_ESCAPE;
    if (sample->map == MAP_0F38 || sample->map == MAP_0F3A)
        *at++ = sample->map == MAP_0F38 ? PREFIX_ESCAPE_38 : PREFIX_ESCAPE_3A;
    return at;
}

static uint8_t *put_vector_prefix(const struct sample *sample, uint8_t *at)
{
    static const uint8_t numbers[OPCODE_MAPS] = {[MAP_VEX_1] = 1, 2, 3, 1, 2, 3, 5, 6, 8, 9, 10};
    unsigned key = sample->key, features = sample->features, length = key >> KEY_L_SHIFT & 3;
    unsigned first = (~features & REX_RXB) << 5 | numbers[sample->map];
    unsigned second =
        (key & KEY_W ? 0x80 : 0) | (~sample->vvvv & 15) << 3 | (key >> KEY_PP_SHIFT & 3);
    if (!is_evex(sample->map)) {
        *at++ = sample->map >= MAP_XOP_8 ? PREFIX_XOP : PREFIX_VEX;
        *at++ = (uint8_t)first;
        *at++ = (uint8_t)(second | length << 2);
        return at;
    }
    *at++ = PREFIX_EVEX;
    *at++ = (uint8_t)(first | (features & HAS_HIGH_R ? 0 : 0x10));
    *at++ = (uint8_t)(second | 4);
    *at++ = (uint8_t)((features & HAS_ZEROING ? 0x80 : 0) | length << 5 |
                      (key & KEY_EVEX_B ? 0x10 : 0) | (features & HAS_HIGH_V ? 0 : 8) |
                      (features & HAS_MASK ? 1 : 0));
    return at;
}

static ZyanStatus parse(struct sample sample, uint8_t bytes[SAMPLE_BYTES], struct decoded *decoded)
{
    uint8_t *at = memset(bytes, FILLER, SAMPLE_BYTES);
    if (sample.has_fs)
        *at++ = PREFIX_FS;
    if (sample.features & HAS_LOCK)
        *at++ = PREFIX_LOCK;
    at = is_legacy(sample.map) ? put_legacy_prefixes(&sample, at) : put_vector_prefix(&sample, at);
    *at++ = sample.map == MAP_3DNOW ? PREFIX_ESCAPE : sample.opcode;
    bool is_register = sample.key & KEY_IS_REGISTER;
    *at++ =
        (is_register ? MOD_REGISTER : MOD_DISPLACEMENT_8) << 6 | (sample.key & (KEY_REG | KEY_RM));
    if (!is_register && (sample.key & KEY_RM) == RM_SIB)
        *at++ = (uint8_t)(sample.index << 3);
    if (!is_register)
        *at++ = 1;
    if (sample.map == MAP_3DNOW)
        *at = sample.opcode;
    return reference_parse(bytes, SAMPLE_BYTES, decoded);
}

static bool is_valid(struct sample sample)
{
    uint8_t bytes[SAMPLE_BYTES];
    struct decoded decoded;
    return ZYAN_SUCCESS(parse(sample, bytes, &decoded));
}

/* The decoder takes these bytes for prefixes, and never looks them up. */
static bool is_prefix(enum opcode_map map, uint8_t opcode)
{
    if (map == MAP_0F)
        return opcode == PREFIX_ESCAPE || opcode == PREFIX_ESCAPE_38 || opcode == PREFIX_ESCAPE_3A;
    return map == MAP_PRIMARY && (opcode == PREFIX_ESCAPE || prefix_is_rex(opcode) ||
                                  (prefix_kinds[opcode] && opcode != PREFIX_XOP));
}

/* Some instructions need a mask, or registers that differ, where most do not. */
static bool make_valid(struct sample *sample)
{
    unsigned reg = (sample->key & KEY_REG) >> 3;
    uint8_t bytes[SAMPLE_BYTES];
    struct decoded decoded;
    sample->index = reg ^ 1;
    ZyanStatus status = parse(*sample, bytes, &decoded);
    if (ZYAN_SUCCESS(status))
        return decoded.is.encoding != ZYDIS_INSTRUCTION_ENCODING_XOP || !is_legacy(sample->map);
    if (is_legacy(sample->map) || status == ZYDIS_STATUS_DECODING_ERROR)
        return false;
    if (is_evex(sample->map))
        sample->features = HAS_MASK;
    if ((sample->key & KEY_IS_REGISTER) && (sample->key & KEY_RM) == reg)
        sample->key ^= 1;
    for (sample->vvvv = 0; sample->vvvv < 8; sample->vvvv++)
        if (is_valid(*sample))
            return true;
    return false;
}

static unsigned find_forbidden(struct sample sample)
{
    static const unsigned single[] = {HAS_LOCK,   HAS_B,      HAS_X,    HAS_R,
                                      HAS_HIGH_R, HAS_HIGH_V, HAS_MASK, HAS_MASK | HAS_ZEROING};
    enum { COMMON = 4, ALL = sizeof single / sizeof *single };
    unsigned forbidden = 0;
    for (unsigned i = 0; i < (is_evex(sample.map) ? ALL : COMMON); i++) {
        struct sample changed = sample;
        changed.features |= single[i];
        forbidden |= is_valid(changed) ? 0 : single[i] & HAS_ZEROING ? HAS_ZEROING : single[i];
    }
    if (is_legacy(sample.map))
        return forbidden;

    struct sample unmasked = sample, high = sample;
    unmasked.features = 0;
    high.vvvv |= 8;
    forbidden |= (is_valid(unmasked) ? 0 : HAS_NO_MASK) | (is_valid(high) ? 0 : HAS_VVVV_8);
    for (sample.vvvv = 1; sample.vvvv < 8; sample.vvvv++)
        if (is_valid(sample))
            return forbidden;
    return forbidden | HAS_VVVV;
}

static bool needs_distinct_registers(struct sample sample, const struct form *form)
{
    unsigned reg = (sample.key & KEY_REG) >> 3;
    if (form->traits & FORM_HAS_VECTOR_INDEX)
        sample.index = reg;
    else if (!is_legacy(sample.map) && !(form->forbidden & HAS_VVVV))
        sample.vvvv = reg;
    return !is_valid(sample);
}

static void note_register(struct form *form, const ZydisDecodedOperand *operand, ZydisRegister name,
                          bool is_written)
{
    enum reg reg = reference_register(name);
    bool is_byte = ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR8;
    if (reg == NO_REGISTER)
        return;
    switch (operand->encoding) {
    case ZYDIS_OPERAND_ENCODING_MODRM_REG:
        form->roles |=
            REG_IS_USED | (is_written ? REG_IS_WRITTEN : 0) | (is_byte ? REG_IS_BYTE : 0);
        break;
    case ZYDIS_OPERAND_ENCODING_MODRM_RM:
    case ZYDIS_OPERAND_ENCODING_OPCODE:
        form->roles |= RM_IS_USED | (is_written ? RM_IS_WRITTEN : 0) | (is_byte ? RM_IS_BYTE : 0);
        break;
    case ZYDIS_OPERAND_ENCODING_NDSNDD:
        form->roles |= VVVV_IS_USED | (is_written ? VVVV_IS_WRITTEN : 0);
        break;
    default:
        form->registers |= REGISTER_BIT(reg);
        form->written |= is_written ? REGISTER_BIT(reg) : 0;
    }
}

static bool is_explicit(const ZydisDecodedOperand *operand)
{
    return operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM ||
           operand->mem.base == ZYDIS_REGISTER_NONE;
}

static void note_address(struct form *form, const struct decoded *decoded,
                         const ZydisDecodedOperand *operand)
{
    if (!is_explicit(operand)) {
        note_register(form, operand, operand->mem.base,
                      operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN);
        return;
    }
    form->traits |= form->traits & FORM_HAS_MODRM ? FORM_HAS_ADDRESS : FORM_HAS_OFFSET;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        form->traits |= FORM_HAS_VECTOR_INDEX;
    if (decoded->is.mnemonic == ZYDIS_MNEMONIC_LEA || decoded->is.mnemonic == ZYDIS_MNEMONIC_NOP)
        form->traits |= FORM_IGNORES_SEGMENT;
    if (form->traits & FORM_HAS_ADDRESS)
        form->displacement_shift = (uint8_t)__builtin_ctzll((uint64_t)operand->mem.disp.value);
}

/* The sample has an FS prefix, and no mask unless it must. */
static struct form_operand operand_of(const struct decoded *decoded,
                                      const ZydisDecodedOperand *operand,
                                      const struct memory_operand *memory, bool repeats)
{
    bool is_stack = reference_is_stack(operand);
    bool is_indexed = memory->detail == OPERAND_ADDS_AL || memory->has_bit_offset;
    bool can_be_plain =
        !memory->lanes.count && !is_indexed && !repeats && memory->size <= LARGEST_ACCESS;
    return (struct form_operand){
        .size = memory->size,
        .base = is_explicit(operand)                                    ? BASE_IS_EXPLICIT
                : operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG ? BASE_IS_IN_REG
                                                                        : memory->address.base,
        .traits =
            (memory->access == ACCESS_WRITE ? OPERAND_IS_WRITE : 0) |
            (memory->address.origin != FROM_ZERO ? OPERAND_TAKES_SEGMENT : 0) |
            (is_stack ? OPERAND_IS_STACK : 0) |
            (is_stack && memory->address.displacement ? OPERAND_IS_PUSHED : 0) |
            (!is_stack && decoded->is.mnemonic == ZYDIS_MNEMONIC_POP ? OPERAND_IS_POPPED_INTO : 0) |
            (can_be_plain ? OPERAND_CAN_BE_PLAIN : 0) |
            (memory->may_be_masked && !decoded->is.avx.mask.reg ? OPERAND_IS_MASKED : 0) |
            (is_indexed ? OPERAND_IS_INDEXED : 0),
    };
}

static void note_operands(struct probed *probed, const struct decoded *decoded,
                          const struct instruction *instruction)
{
    const ZydisDecodedOperand *accesses[ZYDIS_MAX_OPERAND_COUNT] = {0};
    unsigned count = 0;
    for (unsigned i = 0; i < decoded->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            note_register(&probed->form, operand, operand->reg.value,
                          operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_address(&probed->form, decoded, operand);
        if (reference_is_access(decoded, operand))
            accesses[count++] = operand;
    }
    /* The reference puts a read before a write. */
    bool is_swapped = count == 2 && instruction->memory[0].access == ACCESS_READ &&
                      !(accesses[0]->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
    for (unsigned i = 0; i < count && i < MAX_MEMORY_OPERANDS; i++)
        probed->operands[i] = operand_of(decoded, accesses[i ^ is_swapped], &instruction->memory[i],
                                         instruction->repeats);
    if (decoded->is.mnemonic == ZYDIS_MNEMONIC_XLAT)
        probed->form.registers |= REGISTER_BIT(RAX);
}

static enum stride_rule stride_rule_of(const struct decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->is.mnemonic;
    if (decoded->is.operand_width != 64)
        return STRIDE_NONE;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_CALL)
        return STRIDE_PUSH;
    if (mnemonic == ZYDIS_MNEMONIC_POP)
        return STRIDE_POP;
    if (first->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return STRIDE_NONE;
    bool is_immediate = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_INC:
        return STRIDE_INCREMENT;
    case ZYDIS_MNEMONIC_DEC:
        return STRIDE_DECREMENT;
    case ZYDIS_MNEMONIC_ADD:
        return is_immediate                                  ? STRIDE_ADD_IMMEDIATE
               : second->type == ZYDIS_OPERAND_TYPE_REGISTER ? STRIDE_ADD_REGISTER
                                                             : STRIDE_NONE;
    case ZYDIS_MNEMONIC_SUB:
        return is_immediate ? STRIDE_SUBTRACT_IMMEDIATE : STRIDE_NONE;
    case ZYDIS_MNEMONIC_LEA:
        return STRIDE_ADDRESS;
    default:
        return STRIDE_NONE;
    }
}

static unsigned traits_of(const ZydisDecodedInstruction *is, const struct instruction *instruction)
{
    bool is_dot_product =
        is->mnemonic == ZYDIS_MNEMONIC_DPPS || is->mnemonic == ZYDIS_MNEMONIC_DPPD ||
        is->mnemonic == ZYDIS_MNEMONIC_VDPPS || is->mnemonic == ZYDIS_MNEMONIC_VDPPD;
    return (is->attributes & ZYDIS_ATTRIB_HAS_MODRM ? FORM_HAS_MODRM : 0) |
           (reference_hides_address(is) ? FORM_HIDES_ADDRESS : 0) |
           (reference_has_several_addresses(is) ? FORM_HAS_SEVERAL_ADDRESSES : 0) |
           (is_dot_product ? FORM_IS_DOT_PRODUCT : 0) |
           (instruction->can_invert ? FORM_CAN_INVERT : 0) |
           (instruction->is_breakpoint ? FORM_IS_BREAKPOINT : 0) |
           (instruction->repeats ? FORM_REPEATS : 0) |
           (instruction->overwrites_flags ? FORM_OVERWRITES_FLAGS : 0);
}

bool probe_form(enum opcode_map map, uint8_t opcode, unsigned key, struct probed *probed)
{
    struct sample sample = {.map = map, .opcode = opcode, .key = key, .has_fs = true};
    if (is_prefix(map, opcode) || !make_valid(&sample))
        return false;
    uint8_t bytes[SAMPLE_BYTES];
    struct decoded decoded = {0};
    struct instruction instruction;
    parse(sample, bytes, &decoded);
    reference_describe(&decoded, bytes, &instruction);

    struct form *form = &((struct probed *)memset(probed, 0, sizeof *probed))->form;
    form->weight = instruction.weight;
    form->weight.counters &= ~(ENGINE_BIT(ENGINE_PLAIN_READS) | ENGINE_BIT(ENGINE_PLAIN_WRITES));
    form->traits = (uint16_t)traits_of(&decoded.is, &instruction);
    form->flow = instruction.flow;
    form->stride_rule = stride_rule_of(&decoded);
    form->special = reference_special(&decoded);
    form->immediate_size =
        (decoded.is.raw.imm[0].size + decoded.is.raw.imm[1].size) / 8 + (map == MAP_3DNOW);
    note_operands(probed, &decoded, &instruction);
    form->forbidden = (uint16_t)find_forbidden(sample);
    if (needs_distinct_registers(sample, form))
        form->traits |= FORM_NEEDS_DISTINCT_REGISTERS;
    return true;
}
