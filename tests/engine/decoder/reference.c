#include "engine/decoder/reference.h"

#include <string.h>

#include "engine/decoder/arithmetic.h"
#include "engine/x86_64/prefixes.h"

static struct encoding *encoding_in(struct instruction *instruction)
{
    return (struct encoding *)instruction->detail;
}

enum reg reference_register(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? (enum reg)(whole - ZYDIS_REGISTER_RAX) : NO_REGISTER;
}

static void note_register(struct instruction *instruction, ZydisRegister name)
{
    enum reg reg = reference_register(name);
    if (reg != NO_REGISTER)
        instruction->registers |= REGISTER_BIT(reg);
}

static void note_register_operand(struct instruction *instruction,
                                  const ZydisDecodedOperand *operand)
{
    enum reg reg = reference_register(operand->reg.value);
    note_register(instruction, operand->reg.value);
    if (reg != NO_REGISTER && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        instruction->written |= REGISTER_BIT(reg);
}

/* Shifts and rep cmps are missing because a count of zero leaves the flags alone, and comiss and
 * its kin because they may trap first. */
static bool overwrites_flags(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
        return true;
    default:
        return false;
    }
}

/* Hints and cache maintenance name an address without loading from it or storing to it. */
static bool touches_memory(const ZydisDecodedInstruction *is)
{
    switch (is->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
        return false;
    default:
        return is->mnemonic != ZYDIS_MNEMONIC_CLFLUSH &&
               is->meta.isa_set != ZYDIS_ISA_SET_AVX512PF_512 &&
               is->mnemonic != ZYDIS_MNEMONIC_UD0 && is->mnemonic != ZYDIS_MNEMONIC_UD1;
    }
}

bool reference_is_access(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && touches_memory(&decoded->is) &&
           (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB);
}

bool reference_is_stack(const ZydisDecodedOperand *operand)
{
    enum reg base = reference_register(operand->mem.base);
    return operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
           operand->encoding == ZYDIS_OPERAND_ENCODING_NONE && (base == RSP || base == RBP);
}

static bool is_masked(const ZydisDecodedInstruction *is)
{
    return is->avx.mask.reg > ZYDIS_REGISTER_K0 ||
           strstr(ZydisMnemonicGetString(is->mnemonic), "maskmov");
}

static bool is_relative(const ZydisDecodedOperandMem *memory)
{
    return memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
}

static struct address address_in(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                                 uintptr_t end)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct address address = {
        .displacement = memory->disp.value,
        .base = reference_register(memory->base),
        .index = reference_register(memory->index),
        .scale = memory->scale ? memory->scale : 1,
        .origin = memory->segment == ZYDIS_REGISTER_FS   ? FROM_THREAD_POINTER
                  : memory->segment == ZYDIS_REGISTER_GS ? FROM_SECOND_POINTER
                                                         : FROM_ZERO,
    };
    bool is_stack = reference_is_stack(operand);
    if (is_stack && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        address.displacement = -(operand->size / 8); /* a push writes below the pointer */
    if (!is_stack && address.base == RSP && decoded->is.mnemonic == ZYDIS_MNEMONIC_POP)
        address.displacement += operand->size / 8;
    if (is_relative(memory))
        address.displacement += (int64_t)end;
    if (decoded->is.address_width == 32 && !is_stack) {
        if (address.base == NO_REGISTER && address.index == NO_REGISTER &&
            memory->type != ZYDIS_MEMOP_TYPE_VSIB)
            address.displacement = (uint32_t)address.displacement;
        else
            address.is_32_bit = true;
    }
    return address;
}

static uint16_t lanes_register(ZydisRegister name)
{
    unsigned number = (unsigned)ZydisRegisterGetId(name);
    if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_MASK)
        return mask_register(number);
    return vector_register(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8, number);
}

static struct lanes lanes_in(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *is = &decoded->is;
    unsigned index_bits = is->opcode & 1 ? 64 : 32;
    bool is_vex = is->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    return (struct lanes){
        .index_register = lanes_register(operand->mem.index),
        .mask_register = lanes_register(is_vex ? decoded->operands[2].reg.value : is->avx.mask.reg),
        .count = (uint8_t)(is->avx.vector_length /
                           (operand->size > index_bits ? operand->size : index_bits)),
        .index_size = (uint8_t)(index_bits / 8),
        .mask_is_vector = is_vex,
    };
}

static void note_relative(const ZydisDecodedInstruction *is, struct address address,
                          struct instruction *instruction)
{
    struct encoding *encoding = encoding_in(instruction);
    instruction->relative_address = (uintptr_t)address.displacement;
    encoding->modrm_offset = is->raw.modrm.offset;
    switch (is->encoding) { /* all but REX hold these bits inverted */
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        encoding->extends_base = !is->raw.vex.B;
        encoding->extends_index = !is->raw.vex.X;
        break;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        encoding->extends_base = !is->raw.xop.B;
        encoding->extends_index = !is->raw.xop.X;
        break;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        encoding->extends_base = !is->raw.evex.B;
        encoding->extends_index = !is->raw.evex.X;
        break;
    default:
        encoding->extends_base = is->raw.rex.B;
        encoding->extends_index = is->raw.rex.X;
    }
}

static bool takes_bit_offset(const struct decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->is.mnemonic;
    return (mnemonic == ZYDIS_MNEMONIC_BT || mnemonic == ZYDIS_MNEMONIC_BTS ||
            mnemonic == ZYDIS_MNEMONIC_BTR || mnemonic == ZYDIS_MNEMONIC_BTC) &&
           decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static void note_memory(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                        struct instruction *instruction)
{
    struct address address = address_in(decoded, operand, instruction_end(instruction));
    note_register(instruction, operand->mem.base);
    note_register(instruction, operand->mem.index);
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && address.base != NO_REGISTER)
        instruction->written |= REGISTER_BIT(address.base); /* a stack or string pointer moves */
    if (is_relative(&operand->mem))
        note_relative(&decoded->is, address, instruction);

    bool is_vector = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
    if (!reference_is_access(decoded, operand))
        return;
    bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    if (reads)
        instruction->weight.counters |= ENGINE_BIT(ENGINE_LOADS);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        instruction->weight.counters |= ENGINE_BIT(ENGINE_STORES);
    if (instruction->memory_count == MAX_MEMORY_OPERANDS)
        return;
    engine_mask plain = ENGINE_BIT(reads ? ENGINE_PLAIN_READS : ENGINE_PLAIN_WRITES);
    bool adds_al = decoded->is.mnemonic == ZYDIS_MNEMONIC_XLAT;
    bool has_bit_offset = takes_bit_offset(decoded);
    bool is_plain = !is_vector && !adds_al && !has_bit_offset && !instruction->repeats &&
                    operand->size / 8 <= LARGEST_ACCESS && !(instruction->weight.counters & plain);
    if (is_plain)
        instruction->weight.counters |= plain;
    instruction->memory[instruction->memory_count++] = (struct memory_operand){
        .address = address,
        .lanes = is_vector ? lanes_in(decoded, operand) : (struct lanes){0},
        .size = operand->size >= 8 ? operand->size / 8 : 1,
        .access = reads ? ACCESS_READ : ACCESS_WRITE,
        .may_be_masked = is_masked(&decoded->is),
        .is_plain = is_plain,
        .has_bit_offset = has_bit_offset,
        .bit_offset = has_bit_offset ? reference_register(decoded->operands[1].reg.value) : 0,
        .detail = adds_al ? OPERAND_ADDS_AL : 0,
    };
}

/* Zydis lists a destination before its source, but a line that has both misses on the read. */
static void put_read_first(struct instruction *instruction)
{
    struct memory_operand *memory = instruction->memory, first = memory[0];
    if (instruction->memory_count == 2 && first.access == ACCESS_WRITE &&
        memory[1].access == ACCESS_READ) {
        memory[0] = memory[1];
        memory[1] = first;
    }
}

static bool loads_segment(const struct decoded *decoded)
{
    for (unsigned i = 0; i < decoded->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->reg.value == ZYDIS_REGISTER_FS || operand->reg.value == ZYDIS_REGISTER_GS) &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            return true;
    }
    return false;
}

enum special reference_special(const struct decoded *decoded)
{
    switch (decoded->is.mnemonic) {
    case ZYDIS_MNEMONIC_RDGSBASE:
        return SPECIAL_READS_GS_BASE;
    case ZYDIS_MNEMONIC_WRGSBASE:
        return SPECIAL_WRITES_GS_BASE;
    case ZYDIS_MNEMONIC_WRFSBASE:
        return SPECIAL_WRITES_FS_BASE;
    case ZYDIS_MNEMONIC_XBEGIN:
        return SPECIAL_TRANSACTION;
    case ZYDIS_MNEMONIC_SYSCALL:
        return SPECIAL_NONE;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_ENCLU:
        return SPECIAL_OTHER_CONTEXT;
    default:
        return loads_segment(decoded)                                  ? SPECIAL_LOADS_SEGMENT
               : decoded->is.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? SPECIAL_FAR
                                                                       : SPECIAL_NONE;
    }
}

bool reference_hides_address(const ZydisDecodedInstruction *is)
{
    return is->mnemonic == ZYDIS_MNEMONIC_MONITOR || is->mnemonic == ZYDIS_MNEMONIC_MONITORX ||
           is->mnemonic == ZYDIS_MNEMONIC_UMONITOR || is->mnemonic == ZYDIS_MNEMONIC_CLZERO ||
           is->meta.category == ZYDIS_CATEGORY_PADLOCK;
}

bool reference_has_row_stride(const ZydisDecodedInstruction *is)
{
    return is->mnemonic == ZYDIS_MNEMONIC_TILELOADD || is->mnemonic == ZYDIS_MNEMONIC_TILELOADDT1 ||
           is->mnemonic == ZYDIS_MNEMONIC_TILESTORED;
}

bool reference_has_several_addresses(const ZydisDecodedInstruction *is)
{
    return reference_has_row_stride(is) || is->meta.category == ZYDIS_CATEGORY_GATHER ||
           is->meta.category == ZYDIS_CATEGORY_AVX2GATHER ||
           is->meta.category == ZYDIS_CATEGORY_SCATTER ||
           is->meta.category == ZYDIS_CATEGORY_ENQCMD || is->mnemonic == ZYDIS_MNEMONIC_MOVDIR64B;
}

static enum flow flow_of(const struct decoded *decoded)
{
    bool is_direct = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (decoded->is.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
        return FLOW_SYSCALL;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_TRAP;
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_WRFSBASE: /* no block has addresses from two bases */
    case ZYDIS_MNEMONIC_WRGSBASE:
    case ZYDIS_MNEMONIC_WRPKRU: /* the dispatcher must follow it */
        return FLOW_OPAQUE;
    default:
        break;
    }
    switch (decoded->is.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return is_direct ? FLOW_BRANCH : FLOW_OPAQUE; /* xend is filed here */
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_VTX:
        return FLOW_OPAQUE;
    default:
        return FLOW_NEXT;
    }
}

/* These branches have no long form, and no opposite. */
static bool branches_on_count(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_JRCXZ || mnemonic == ZYDIS_MNEMONIC_JECXZ ||
           mnemonic == ZYDIS_MNEMONIC_LOOP || mnemonic == ZYDIS_MNEMONIC_LOOPE ||
           mnemonic == ZYDIS_MNEMONIC_LOOPNE;
}

static void note_flow(const struct decoded *decoded, struct instruction *instruction)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    struct encoding *encoding = encoding_in(instruction);
    instruction->flow = flow_of(decoded);
    instruction->can_invert =
        instruction->flow == FLOW_BRANCH && !branches_on_count(decoded->is.mnemonic);
    switch (instruction->flow) {
    case FLOW_BRANCH:
    case FLOW_JUMP:
    case FLOW_CALL:
        instruction->target = instruction_end(instruction) + first->imm.value.u;
        encoding->condition = decoded->is.opcode & 0xf;
        break;
    case FLOW_INDIRECT_JUMP:
    case FLOW_INDIRECT_CALL:
        encoding->target_register = NO_REGISTER;
        if (first->type == ZYDIS_OPERAND_TYPE_REGISTER)
            encoding->target_register = reference_register(first->reg.value);
        else
            encoding->target_address = address_in(decoded, first, instruction_end(instruction));
        break;
    case FLOW_RETURN:
        if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            encoding->popped_bytes = (uint16_t)first->imm.value.u;
        break;
    default:
        return;
    }
    instruction->weight.counters |=
        ENGINE_BIT(instruction->flow == FLOW_BRANCH ? ENGINE_TAKEN : ENGINE_JUMPS);
}

static enum reg whole_register(const ZydisDecodedOperand *operand)
{
    bool is_whole = operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64;
    return is_whole ? reference_register(operand->reg.value) : NO_REGISTER;
}

static void note_stride(const struct decoded *decoded, struct instruction *instruction)
{
    const ZydisDecodedOperand *second = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->is.mnemonic;
    enum reg reg = whole_register(&decoded->operands[0]), by = NO_REGISTER;
    int64_t amount = 0;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_POP:
        if (decoded->is.operand_width != 64 || reg == RSP)
            return;
        reg = RSP;
        amount = mnemonic == ZYDIS_MNEMONIC_POP ? 8 : -8;
        break;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        amount = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
        break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            amount = mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s;
        else if (mnemonic == ZYDIS_MNEMONIC_SUB || (by = whole_register(second)) == NO_REGISTER)
            return;
        break;
    case ZYDIS_MNEMONIC_LEA:
        if (decoded->is.address_width != 64 || reference_register(second->mem.base) != reg ||
            second->mem.index != ZYDIS_REGISTER_NONE)
            return;
        amount = second->mem.disp.value;
        break;
    default:
        return;
    }
    if (reg != NO_REGISTER && amount == (int32_t)amount) {
        instruction->stride.reg = reg;
        instruction->stride.by = by;
        instruction->stride.amount = (int32_t)amount;
    }
}

/* An exchange with memory is locked without the prefix. */
static bool synchronises(const ZydisDecodedInstruction *is, const struct instruction *instruction)
{
    return (is->attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
           (is->mnemonic == ZYDIS_MNEMONIC_XCHG && instruction->memory_count) ||
           is->mnemonic == ZYDIS_MNEMONIC_MFENCE || is->mnemonic == ZYDIS_MNEMONIC_LFENCE ||
           is->mnemonic == ZYDIS_MNEMONIC_SFENCE;
}

/* Only Knights Corner had these. Later processors may give their encodings other meanings. */
static bool is_knights_corner(const ZydisDecodedInstruction *is)
{
    return is->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
           is->meta.isa_ext == ZYDIS_ISA_EXT_KNC || is->meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
           is->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

/* Where Zydis 4.0 and the manuals differ. */
static void correct_address(const ZydisDecodedInstruction *is, ZydisDecodedOperand *operand)
{
    /* A SIB byte that names no base does so whatever REX.B and the size of addresses are. */
    if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM &&
        (is->attributes & ZYDIS_ATTRIB_HAS_SIB) && is->raw.modrm.mod == MOD_NO_DISPLACEMENT &&
        is->raw.sib.base == SIB_NO_BASE) {
        operand->mem.base = ZYDIS_REGISTER_NONE;
        operand->mem.disp.value = is->raw.disp.value;
    }
    /* This destination's register is named by the instruction, and does not move. */
    if (is->mnemonic == ZYDIS_MNEMONIC_MOVDIR64B &&
        operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
        operand->encoding = ZYDIS_OPERAND_ENCODING_MODRM_REG;
        operand->visibility = ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
        operand->mem.base = ZYDIS_REGISTER_RAX + is->raw.modrm.reg + 8 * is->raw.rex.R;
        operand->mem.segment = ZYDIS_REGISTER_ES;
    }
}

ZyanStatus reference_parse(const uint8_t *bytes, size_t size, struct decoded *decoded)
{
    ZydisDecoder decoder;
    decoded->operands[0].type = decoded->operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* Linux does not turn MPX on, which leaves its instructions as no-ops. */
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    ZyanStatus status =
        ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->is, decoded->operands);
    if (!ZYAN_SUCCESS(status))
        return status;
    for (unsigned i = 0; i < decoded->is.operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            correct_address(&decoded->is, &decoded->operands[i]);
    return is_knights_corner(&decoded->is) ? ZYDIS_STATUS_DECODING_ERROR : status;
}

void reference_describe(const struct decoded *decoded, const uint8_t *bytes,
                        struct instruction *instruction)
{
    const ZydisInstructionAttributes any_rep =
        ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    *instruction = (struct instruction){
        .pc = (uintptr_t)bytes,
        .length = decoded->is.length,
        .weight = arithmetic_weight(&decoded->is, decoded->operands),
        .stride = {NO_REGISTER, NO_REGISTER, 0},
        .is_breakpoint = decoded->is.mnemonic == ZYDIS_MNEMONIC_INT3,
        .repeats = decoded->is.meta.category == ZYDIS_CATEGORY_STRINGOP &&
                   (decoded->is.attributes & any_rep),
    };
    memcpy(instruction->bytes, bytes, instruction->length);
    for (unsigned i = 0; i < decoded->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            note_register_operand(instruction, operand);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(decoded, operand, instruction);
    }
    put_read_first(instruction);
    if (decoded->is.mnemonic == ZYDIS_MNEMONIC_XLAT)
        instruction->registers |= REGISTER_BIT(RAX) | REGISTER_BIT(RBX);
    instruction->weight.counters |= ENGINE_BIT(ENGINE_INSTRUCTIONS);
    if (synchronises(&decoded->is, instruction))
        instruction->weight.counters |= ENGINE_BIT(ENGINE_SYNCHRONISATIONS);
    instruction->overwrites_flags =
        overwrites_flags(decoded->is.mnemonic) && !instruction->memory_count;
    note_flow(decoded, instruction);
    note_stride(decoded, instruction);
}
