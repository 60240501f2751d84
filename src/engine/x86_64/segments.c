#include "engine/x86_64/segments.h"

#include <string.h>

#include "engine/x86_64/prefixes.h"

enum { EXTENDED_REGISTERS = 0xff00 };

static struct address sum_of(enum reg base, enum reg index, int64_t displacement)
{
    return (struct address){displacement, base, index, 1, FROM_ZERO, false};
}

static bool fits_32(int64_t value)
{
    return value == (int32_t)value;
}

/* An address that is based on RBP would raise another kind of fault. */
static enum reg borrow(struct emitter *emitter, register_set unwanted)
{
    unwanted |= registers_spilled(&emitter->now) | REGISTER_BIT(RSP) | REGISTER_BIT(RBP);
    if (registers_accumulator(&emitter->now) != NO_REGISTER)
        unwanted |= REGISTER_BIT(registers_accumulator(&emitter->now));
    enum reg reg = __builtin_ctz(~unwanted);
    registers_spill(emitter, reg);
    return reg;
}

static enum reg take_spare(struct emitter *emitter, register_set unwanted)
{
    enum reg scratch = registers_scratch(emitter);
    bool serves = scratch != NO_REGISTER && scratch != RBP && !(unwanted & REGISTER_BIT(scratch));
    return serves ? scratch : borrow(emitter, unwanted);
}

static void drop_spare(struct emitter *emitter, enum reg spare)
{
    if (spare != registers_scratch(emitter))
        registers_restore(emitter, spare);
}

/* ---- Addresses ---- */

static void load_offset(struct code *code, enum reg to, struct address address)
{
    if (address.base == NO_REGISTER && address.index == NO_REGISTER)
        asm_constant(code, to, (uint64_t)address.displacement);
    else
        asm_address(code, to, address);
}

struct address segment_resolve(struct emitter *emitter, enum reg spare, struct address address)
{
    struct code *code = emitter->code;
    if (address.is_32_bit || !fits_32(address.displacement) || address.base == spare) {
        load_offset(code, spare, address);
        enum reg second = borrow(emitter, REGISTER_BIT(spare));
        asm_load(code, second, segment_base(address.origin), 8);
        asm_address(code, spare, sum_of(spare, second, 0));
        registers_restore(emitter, second);
        return address_of(FROM_ZERO, spare, 0);
    }
    asm_load(code, spare, segment_base(address.origin), 8);
    if (address.base != NO_REGISTER)
        asm_address(code, spare, sum_of(address.base, spare, 0));
    address.base = spare;
    address.origin = FROM_ZERO;
    return address;
}

void segment_load(struct code *code, enum reg to, enum reg spare, struct address from)
{
    if (from.origin == FROM_SECOND_POINTER) {
        load_offset(code, to, from);
        asm_load(code, spare, segment_base(from.origin), 8);
        from = sum_of(spare, to, 0);
    }
    asm_load_anywhere(code, to, from, 8);
}

/* ---- Instructions with an operand in GS ---- */

/* An instruction's bytes, with room for prefixes_read to look ahead. */
struct original {
    uint8_t bytes[2 * MAX_INSTRUCTION_LENGTH];
    struct prefixes prefixes;
    const uint8_t *opcode, *end;
};

static void read_original(struct original *original, const struct instruction *instruction)
{
    memset(original->bytes, 0, sizeof original->bytes);
    memcpy(original->bytes, instruction->bytes, instruction->length);
    original->prefixes = prefixes_read(original->bytes);
    original->opcode = original->bytes + original->prefixes.length;
    original->end = original->bytes + instruction->length;
}

static void put_byte(struct code *code, unsigned byte)
{
    *code->next++ = (uint8_t)byte;
}

static bool has_vector_prefix(const struct prefixes *prefixes)
{
    return prefixes->map > MAP_0F3A;
}

/* Only those that still mean something, and each once, so that the instruction cannot grow too
 * long. */
static void put_legacy_prefixes(struct code *code, const struct prefixes *prefixes)
{
    unsigned pp = prefixes->key >> KEY_PP_SHIFT & 3;
    if (prefixes->features & HAS_LOCK)
        put_byte(code, PREFIX_LOCK);
    if (prefixes->key & KEY_66)
        put_byte(code, PREFIX_OPERAND_SIZE);
    if (pp != PP_NONE && !has_vector_prefix(prefixes))
        put_byte(code, pp == PP_F3 ? PREFIX_REP : PREFIX_REPNE);
}

/* All that comes before the opcode, with these values of HAS_X and HAS_B. */
static void put_prefixes(struct code *code, const struct original *original, unsigned extensions)
{
    const struct prefixes *prefixes = &original->prefixes;
    const uint8_t *next = original->bytes + prefixes->legacy_length;
    unsigned inverted = (~(extensions | (prefixes->features & HAS_R)) & REX_RXB) << VEX_RXB_SHIFT;
    put_legacy_prefixes(code, prefixes);
    if (!has_vector_prefix(prefixes)) {
        unsigned rex = prefixes->has_rex ? *next++ & ~(HAS_X | HAS_B) : PREFIX_REX;
        if (prefixes->has_rex || extensions)
            put_byte(code, rex | extensions);
    } else if (*next == PREFIX_SHORT_VEX) {
        put_byte(code, PREFIX_VEX);
        put_byte(code, inverted | VEX_FIRST_MAP);
        put_byte(code, next[1] & ~VEX_W);
        next += 2;
    } else {
        put_byte(code, next[0]);
        put_byte(code, inverted | (next[1] & ~(REX_RXB << VEX_RXB_SHIFT)));
        next += 2;
    }
    asm_bytes(code, next, (size_t)(original->opcode - next));
}

static unsigned extensions_of(struct address address)
{
    return (REGISTER_BIT(address.base) & EXTENDED_REGISTERS ? HAS_B : 0) |
           (REGISTER_BIT(address.index) & EXTENDED_REGISTERS ? HAS_X : 0);
}

/* The instruction, with its ModRM address changed to [spare + index * scale + displacement]. One
 * with an absolute offset becomes an ordinary mov. */
static void emulate_address(struct emitter *emitter, const struct instruction *instruction)
{
    enum { MOVE_TO_BYTE_REGISTER = 0x8a, DIRECTION_AND_SIZE = 3 };
    const struct encoding *encoding = encoding_of(instruction);
    struct code *code = emitter->code;
    struct original original;
    read_original(&original, instruction);
    bool has_high_byte = encoding->emulation == EMULATE_ADDRESS_WITHOUT_REX;
    enum reg spare =
        take_spare(emitter, instruction->registers | (has_high_byte ? EXTENDED_REGISTERS : 0));
    struct address address = segment_resolve(emitter, spare, encoding->target_address);

    const uint8_t *modrm = original.opcode + 1;
    if (encoding->emulation == EMULATE_OFFSET) {
        if (original.prefixes.has_rex)
            original.bytes[original.prefixes.legacy_length] &= ~HAS_R;
        put_prefixes(code, &original, extensions_of(address));
        put_byte(code, MOVE_TO_BYTE_REGISTER ^ (*original.opcode & DIRECTION_AND_SIZE));
        asm_modrm_with_address(code, RAX << 3, address);
    } else {
        const uint8_t *rest = modrm + 1 + modrm_address_length(modrm);
        if (encoding->emulation == EMULATE_LANES)
            address.index = (modrm[1] >> 3 & 7) | (original.prefixes.features & HAS_X ? 8 : 0);
        put_prefixes(code, &original, extensions_of(address));
        put_byte(code, *original.opcode);
        asm_modrm_with_address(code, *modrm, address);
        asm_bytes(code, rest, (size_t)(original.end - rest));
    }
    emitter_step_done(emitter, instruction_end(instruction));
    drop_spare(emitter, spare);
}

static void copy_without_segment(struct emitter *emitter, const struct instruction *instruction)
{
    struct original original;
    read_original(&original, instruction);
    put_prefixes(emitter->code, &original, original.prefixes.features & (HAS_X | HAS_B));
    asm_bytes(emitter->code, original.opcode, (size_t)(original.end - original.opcode));
    emitter_step_done(emitter, instruction_end(instruction));
}

/* mov al, [GS base + rbx + al] */
static void emulate_table_lookup(struct emitter *emitter, const struct instruction *instruction)
{
    struct address address = instruction->memory[0].address;
    enum reg spare = take_spare(emitter, instruction->registers);
    enum reg index = borrow(emitter, instruction->registers | REGISTER_BIT(spare));
    asm_low_byte(emitter->code, index, RAX);
    address.index = index;
    asm_load_al(emitter->code, segment_resolve(emitter, spare, address));
    emitter_step_done(emitter, instruction_end(instruction));
    registers_restore(emitter, index);
    drop_spare(emitter, spare);
}

/* It stores at RDI, which it does not move. */
static void emulate_masked_store(struct emitter *emitter, const struct instruction *instruction)
{
    enum reg spare = take_spare(emitter, instruction->registers);
    segment_resolve(emitter, spare, instruction->memory[0].address);
    registers_spill(emitter, RDI);
    asm_move(emitter->code, RDI, spare);
    copy_without_segment(emitter, instruction);
    registers_restore(emitter, RDI);
    drop_spare(emitter, spare);
}

/* Only the source has a segment. RSI moves, perhaps until a signal, so it cannot wait in its slot.
 */
static void emulate_string(struct emitter *emitter, const struct instruction *instruction)
{
    struct code *code = emitter->code;
    enum reg base = take_spare(emitter, instruction->registers);
    asm_load(code, base, CPU_FIELD(gs_base), 8);
    asm_address(code, RSI, sum_of(RSI, base, 0));
    emitter->now.registers |= RSI_HAS_GS_BASE;
    emitter_mark(emitter);
    copy_without_segment(emitter, instruction);
    asm_not(code, base);
    asm_address(code, RSI, sum_of(RSI, base, 1));
    emitter->now.registers &= ~RSI_HAS_GS_BASE;
    emitter_mark(emitter);
    drop_spare(emitter, base);
}

/* ---- Instructions that read and write the bases ---- */

static void copy_as_it_is(struct emitter *emitter, const struct instruction *instruction)
{
    asm_bytes(emitter->code, instruction->bytes, instruction->length);
    emitter_step_done(emitter, instruction_end(instruction));
}

static unsigned operand_size_of(const struct instruction *instruction)
{
    struct original original;
    read_original(&original, instruction);
    return original.prefixes.key & KEY_W ? 8 : 4;
}

/* Raises the fault that wrgsbase would, by a load, unless `value` is canonical in 48 bits. */
static void check_canonical(struct emitter *emitter, enum reg value)
{
    struct code *code = emitter->code;
    registers_spill(emitter, RCX);
    asm_constant(code, RCX, (uint64_t)1 << 47);
    asm_address(code, RCX, sum_of(value, RCX, 0));
    asm_swap_all_bytes(code, RCX);
    asm_low_word(code, RCX, RCX);
    struct short_branch is_canonical = asm_branch_if_rcx_zero(code);
    asm_load(code, RCX, address_of(FROM_ZERO, value, 0), 1);
    asm_aim_short(is_canonical, code->next);
    registers_restore(emitter, RCX);
}

/* It ends a block, so RCX is the application's. */
static void emulate_writing_gs_base(struct emitter *emitter, const struct instruction *instruction)
{
    enum reg source = __builtin_ctz(instruction->registers);
    struct address value = address_of(FROM_ZERO, source, 0);
    value.is_32_bit = operand_size_of(instruction) == 4;
    enum reg spare = take_spare(emitter, REGISTER_BIT(RCX));
    asm_address(emitter->code, spare, value);
    if (!value.is_32_bit)
        check_canonical(emitter, spare);
    asm_store(emitter->code, CPU_FIELD(gs_base), spare);
    emitter_step_done(emitter, instruction_end(instruction));
    drop_spare(emitter, spare);
}

/* A signal that comes before the store has arch_context_recover ask the kernel. */
static void follow_writing_fs_base(struct emitter *emitter, const struct instruction *instruction)
{
    struct address value = address_of(FROM_ZERO, __builtin_ctz(instruction->registers), 0);
    value.is_32_bit = operand_size_of(instruction) == 4;
    x86_cpu(emitter->cpu)->writes_fs_base = emitter->code->is_bound = true;
    copy_as_it_is(emitter, instruction);
    enum reg spare = take_spare(emitter, 0);
    asm_address(emitter->code, spare, value);
    asm_store(emitter->code, CPU_FIELD(common.thread_pointer), spare);
    drop_spare(emitter, spare);
}

void segment_emulate(struct emitter *emitter, const struct instruction *instruction)
{
    enum emulation emulation = encoding_of(instruction)->emulation;
    if (emulation >= EMULATE_READING_GS_BASE && !cpu_has_base_instructions()) {
        copy_as_it_is(emitter, instruction); /* and it faults */
        return;
    }
    switch (emulation) {
    case EMULATE_TABLE_LOOKUP:
        emulate_table_lookup(emitter, instruction);
        break;
    case EMULATE_MASKED_STORE:
        emulate_masked_store(emitter, instruction);
        break;
    case EMULATE_STRING:
        emulate_string(emitter, instruction);
        break;
    case EMULATE_READING_GS_BASE:
        asm_load(emitter->code, __builtin_ctz(instruction->written), CPU_FIELD(gs_base),
                 operand_size_of(instruction));
        emitter_step_done(emitter, instruction_end(instruction));
        break;
    case EMULATE_WRITING_GS_BASE:
        emulate_writing_gs_base(emitter, instruction);
        break;
    case EMULATE_WRITING_FS_BASE:
        follow_writing_fs_base(emitter, instruction);
        break;
    default:
        emulate_address(emitter, instruction);
    }
}
