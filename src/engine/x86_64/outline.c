/* Outlines the commonest instructions, with few branches, and emits them. They have at most one
 * legacy prefix, and an opcode of one or two bytes. */
#include <string.h>

#include "engine/x86_64/prefixes.h"
#include "engine/x86_64/registers.h"

/* What an opcode tells. */
struct sketch {
    alignas(8) uint8_t kind;
    uint8_t known;    /* a bit for each value of ModRM's middle field that this holds for */
    uint8_t prefixes; /* that it may have */
    int8_t modrm;     /* all ones if it has one */
    uint8_t immediate_size;
    uint8_t rex;       /* the bits with which it is unusual, or has a larger immediate */
    uint8_t traits[2]; /* without an address, and with one */
};

enum prefix_bit { SIZED = 1, REPEATED = 2, REPEATED_UNEQUAL = 4, PER_THREAD = 8 };

static const uint8_t prefix_bits[256] = {
    [PREFIX_OPERAND_SIZE] = SIZED,
    [PREFIX_REP] = REPEATED,
    [PREFIX_REPNE] = REPEATED_UNEQUAL,
    [PREFIX_FS] = PER_THREAD,
};

enum {
    ALL = 0xff,
    GROUP_1 = 0x80, /* and the next three opcodes */
    GROUP_1_CMP = 7,
    SHIFTS = ALL & ~(1 << 6),
    INTEGER = SIZED | PER_THREAD,
    FLOATING = SIZED | REPEATED | REPEATED_UNEQUAL,
    STORES = OUTLINE_STORES,
    MOVES = OUTLINE_STORES | OUTLINE_STORES_WORD,
    ADDRESSES = OUTLINE_TAKES_ADDRESS,
    ESCAPED = 256,
    KEPT_BITS = ACCUMULATOR & 7, /* and the next is SCRATCH */
};

// clang-format off
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define BARE(immediate, traits) {OUTLINE_COPY, ALL, SIZED, 0, immediate, 0, {traits}}
#define GROUP(known, immediate, traits) {OUTLINE_COPY, known, INTEGER, -1, immediate, 0, {0, traits}}
#define MODRM(immediate, traits) GROUP(ALL, immediate, traits)
#define VECTOR(prefixes, with_address) {OUTLINE_COPY, ALL, prefixes, -1, 0, 0, {0, with_address}}
#define TRANSFER(kind, immediate) {kind, ALL, 0, 0, immediate, REX_RXB, {0}}
#define ARITHMETIC(first, traits) \
    [first ... first + 1] = MODRM(0, traits), \
    [first + 2 ... first + 3] = MODRM(0, 0), \
    [first + 4] = BARE(1, 0), \
    [first + 5] = BARE(4, 0)
#define NAMING(immediate, rex, traits) {OUTLINE_COPY, ALL, SIZED, 0, immediate, rex, {traits}}
#define REGISTERS_FROM(first, immediate, rex, traits) \
    [first ... first + KEPT_BITS - 1] = NAMING(immediate, rex, traits), \
    [first + KEPT_BITS ... first + KEPT_BITS + 1] = NAMING(immediate, rex | HAS_B, traits), \
    [first + KEPT_BITS + 2 ... first + 7] = NAMING(immediate, rex, traits)

static const struct sketch sketches[2 * 256] = {
    ARITHMETIC(0x00, STORES),                                      /* add */
    ARITHMETIC(0x08, STORES),                                      /* or */
    ARITHMETIC(0x10, STORES),                                      /* adc */
    ARITHMETIC(0x18, STORES),                                      /* sbb */
    ARITHMETIC(0x20, STORES),                                      /* and */
    ARITHMETIC(0x28, STORES),                                      /* sub */
    ARITHMETIC(0x30, STORES),                                      /* xor */
    ARITHMETIC(0x38, 0),                                           /* cmp */
    REGISTERS_FROM(0x50, 0, 0, STORES),                            /* push */
    REGISTERS_FROM(0x58, 0, 0, 0),                                 /* pop */
    [0x63] = MODRM(0, 0),                                          /* movsxd */
    [0x68] = BARE(4, STORES),                                      /* push */
    [0x69] = MODRM(4, 0),                                          /* imul */
    [0x6a] = BARE(1, STORES),                                      /* push */
    [0x6b] = MODRM(1, 0),                                          /* imul */
    [0x70 ... 0x7f] = TRANSFER(OUTLINE_BRANCH, 1),
    [0x80] = GROUP(ALL, 1, STORES),
    [0x81] = GROUP(ALL, 4, STORES),
    [0x83] = GROUP(ALL, 1, STORES),
    [0x84 ... 0x85] = MODRM(0, 0),                                 /* test */
    [0x86 ... 0x88] = MODRM(0, STORES),                            /* xchg, mov */
    [0x89] = MODRM(0, MOVES),
    [0x8a ... 0x8b] = MODRM(0, 0),                                 /* mov */
    [0x8d] = MODRM(0, ADDRESSES),                                  /* lea */
    [0x90] = {OUTLINE_NOTHING, ALL, SIZED, 0, 0, HAS_B, {0}},
    [0x98 ... 0x99] = BARE(0, 0),                                  /* cdqe, cqo */
    [0xa8] = BARE(1, 0),                                           /* test */
    [0xa9] = BARE(4, 0),
    REGISTERS_FROM(0xb0, 1, 0, 0),                                 /* mov */
    REGISTERS_FROM(0xb8, 4, REX_W, 0),
    [0xc0 ... 0xc1] = GROUP(SHIFTS, 1, STORES),
    [0xc3] = TRANSFER(OUTLINE_RETURN, 0),
    [0xc6] = GROUP(1, 1, STORES),                                  /* mov */
    [0xc7] = GROUP(1, 4, MOVES),
    [0xc9] = BARE(0, 0),                                           /* leave */
    [0xd0 ... 0xd3] = GROUP(SHIFTS, 0, STORES),
    [0xe8] = TRANSFER(OUTLINE_CALL, 4),
    [0xe9] = TRANSFER(OUTLINE_JUMP, 4),
    [0xeb] = TRANSFER(OUTLINE_JUMP, 1),
    [0xf6] = GROUP(1, 1, 0),                                       /* test */
    [0xf7] = GROUP(1, 4, 0),
    [0xfe ... 0xff] = GROUP(1 | 2, 0, STORES),                     /* inc, dec */

    [ESCAPED + 0x10] = VECTOR(FLOATING, 0),                        /* movups, movsd */
    [ESCAPED + 0x11] = VECTOR(FLOATING, MOVES),
    [ESCAPED + 0x14 ... ESCAPED + 0x15] = VECTOR(SIZED, 0),        /* unpck */
    [ESCAPED + 0x16] = VECTOR(0, 0),                               /* movhps */
    [ESCAPED + 0x1f] = {OUTLINE_NOTHING, 1, SIZED, -1, 0, 0, {0}},
    [ESCAPED + 0x28] = VECTOR(SIZED, 0),                           /* movaps */
    [ESCAPED + 0x29] = VECTOR(SIZED, STORES),
    [ESCAPED + 0x2a] = VECTOR(FLOATING, 0),                        /* conversions */
    [ESCAPED + 0x2c ... ESCAPED + 0x2d] = VECTOR(FLOATING, 0),
    [ESCAPED + 0x2e ... ESCAPED + 0x2f] = MODRM(0, 0),             /* comisd */
    [ESCAPED + 0x40 ... ESCAPED + 0x4f] = MODRM(0, 0),             /* cmov */
    [ESCAPED + 0x54 ... ESCAPED + 0x57] = VECTOR(SIZED, 0),        /* andps to xorps */
    [ESCAPED + 0x58 ... ESCAPED + 0x5a] = VECTOR(FLOATING, 0),     /* add, mul, cvt */
    [ESCAPED + 0x5c ... ESCAPED + 0x5f] = VECTOR(FLOATING, 0),     /* sub, min, div, max */
    [ESCAPED + 0x60 ... ESCAPED + 0x6e] = VECTOR(SIZED, 0),        /* punpck to movd */
    [ESCAPED + 0x6f] = VECTOR(SIZED | REPEATED, 0),                /* movdqa, movdqu */
    [ESCAPED + 0x70] = {OUTLINE_COPY, ALL, FLOATING, -1, 1, 0, {0}}, /* pshufd */
    [ESCAPED + 0x74 ... ESCAPED + 0x76] = VECTOR(SIZED, 0),        /* pcmpeq */
    [ESCAPED + 0x7e ... ESCAPED + 0x7f] = VECTOR(SIZED | REPEATED, MOVES), /* movq, movdqa */
    [ESCAPED + 0x80 ... ESCAPED + 0x8f] = TRANSFER(OUTLINE_BRANCH, 4),
    [ESCAPED + 0x90 ... ESCAPED + 0x9f] = MODRM(0, STORES),        /* setcc */
    [ESCAPED + 0xa3] = MODRM(0, 0),                                /* bt */
    [ESCAPED + 0xaf] = MODRM(0, 0),                                /* imul */
    [ESCAPED + 0xb6 ... ESCAPED + 0xb7] = MODRM(0, 0),             /* movzx */
    [ESCAPED + 0xbc ... ESCAPED + 0xbd] = VECTOR(SIZED | REPEATED, 0), /* bsf, bsr, tzcnt */
    [ESCAPED + 0xbe ... ESCAPED + 0xbf] = MODRM(0, 0),             /* movsx */
    [ESCAPED + 0xd4] = VECTOR(SIZED, 0),                           /* paddq */
    [ESCAPED + 0xd6] = VECTOR(SIZED, MOVES),                       /* movq */
    [ESCAPED + 0xd7] = VECTOR(SIZED, 0),                           /* pmovmskb */
    [ESCAPED + 0xef] = VECTOR(SIZED, 0),                           /* pxor */
};

/* What ModRM and SIB tell. The lowest bits are those of REX with which a field could name a kept register. */
enum addressing {
    IS_RELATIVE = 1 << 3,
    IS_ABSOLUTE = 1 << 4,
    HAS_ADDRESS = 1 << 7,
    LENGTH_AT = 8,  /* from ModRM to the end of the displacement */
    OF_SIB_AT = 16, /* ModRM's only: the bits of SIB's that are to be added */
};

#define TOP(byte) ((byte) >> 6)
#define NAMES(bits, extension) (((bits) & 6) == KEPT_BITS ? (extension) : 0)
#define WITH_SIB(byte) (1 << LENGTH_AT | (HAS_B | HAS_X) << OF_SIB_AT | \
    (TOP(byte) == MOD_NO_DISPLACEMENT ? (4 << LENGTH_AT | IS_ABSOLUTE) << OF_SIB_AT : 0))
#define WITH_ADDRESS(byte) (HAS_ADDRESS + (TOP(byte) * TOP(byte) << LENGTH_AT) + \
    (((byte) & 7) == RM_SIB ? WITH_SIB(byte) : 0) + \
    (TOP(byte) == MOD_NO_DISPLACEMENT && ((byte) & 7) == RM_RIP ? 4 << LENGTH_AT | IS_RELATIVE : 0))
#define OF_MODRM(byte) ((1 << LENGTH_AT) + NAMES((byte) >> 3, HAS_R) + NAMES(byte, HAS_B) + \
    (TOP(byte) == MOD_REGISTER ? 0 : WITH_ADDRESS(byte)))
#define OF_SIB(byte) (NAMES((byte) >> 3, HAS_X) | NAMES(byte, HAS_B) | \
    (((byte) & 7) == SIB_NO_BASE ? 4 << LENGTH_AT | IS_ABSOLUTE : 0))
#define FOUR(of, n) of(n), of(n + 1), of(n + 2), of(n + 3)
#define SIXTEEN(of, n) FOUR(of, n), FOUR(of, n + 4), FOUR(of, n + 8), FOUR(of, n + 12)
#define SIXTY_FOUR(of, n) SIXTEEN(of, n), SIXTEEN(of, n + 16), SIXTEEN(of, n + 32), SIXTEEN(of, n + 48)
#define EACH_BYTE(of) {SIXTY_FOUR(of, 0), SIXTY_FOUR(of, 64), SIXTY_FOUR(of, 128), SIXTY_FOUR(of, 192)}

static const uint32_t of_modrm[256] = EACH_BYTE(OF_MODRM);
static const uint16_t of_sib[256] = EACH_BYTE(OF_SIB);
/* NOLINTEND(bugprone-macro-parentheses) */
// clang-format on

/* For OUTLINE_RELATIVE, `detail` is the offset of ModRM, with this if the operand is to be
 * absolute.
 */
enum { MADE_ABSOLUTE = 0x80 };

static bool can_relocate(const struct arena *arena, uintptr_t pc, unsigned modrm_offset,
                         bool extends_index, struct outline *outline)
{
    uintptr_t address = outline_target(outline, pc);
    bool is_near = arch_can_link(arena, (const uint8_t *)address);
    outline->kind = OUTLINE_RELATIVE;
    outline->detail = (uint8_t)(modrm_offset | (is_near ? 0 : MADE_ABSOLUTE));
    return is_near ||
           (address <= INT32_MAX && !extends_index && outline->length < MAX_INSTRUCTION_LENGTH);
}

/* Sign-extended, from 1 or 4 bytes. */
static int32_t constant_at(const uint8_t *bytes, unsigned size)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return size == 1 ? (int8_t)value : value;
}

/* An instruction as far as the tables tell. */
struct glimpse {
    const struct sketch *sketch;
    unsigned opcode, field, rex, addressing, modrm_offset, length, traits;
    bool is_usual;
};

/* `word` has its first bytes. */
static inline struct glimpse glimpse_at(uint64_t word)
{
    unsigned prefix = prefix_bits[(uint8_t)word], before = 1;
    if (__builtin_expect(prefix, 0)) {
        word >>= 8;
        before++;
    }
    unsigned has_rex = prefix_is_rex((uint8_t)word), rex = word & -has_rex;
    word >>= 8 * has_rex;
    unsigned is_escaped = (uint8_t)word == PREFIX_ESCAPE;
    word >>= 8 * is_escaped;
    before += has_rex + is_escaped;

    unsigned opcode = is_escaped * ESCAPED + (uint8_t)word, field = word >> 11 & 7;
    const struct sketch *sketch = &sketches[opcode];
    unsigned addressing = of_modrm[(uint8_t)(word >> 8)] & (unsigned)sketch->modrm;
    addressing = (uint16_t)addressing + (of_sib[(uint8_t)(word >> 16)] & addressing >> OF_SIB_AT);
    unsigned special = rex & (sketch->rex | (addressing & REX_RXB));
    struct glimpse glimpse = {
        sketch,
        opcode,
        field,
        rex,
        addressing,
        before,
        .length =
            before + (addressing >> LENGTH_AT) + sketch->immediate_size + (special & REX_W) / 2,
        .traits = sketch->traits[addressing / HAS_ADDRESS & 1],
        .is_usual = (sketch->known >> field & 1) > (special & REX_RXB),
    };
    if (__builtin_expect(prefix, 0)) {
        glimpse.is_usual &= (sketch->prefixes & prefix) &&
                            !(prefix == PER_THREAD && (glimpse.traits & OUTLINE_STORES_WORD));
        glimpse.length -= prefix == SIZED && sketch->immediate_size == 4 && !(rex & REX_W) ? 2 : 0;
    }
    return glimpse;
}

/* For an address that has no base register. False if it needs decoding. */
static bool outline_baseless(const struct glimpse *glimpse, const uint8_t *bytes, uintptr_t pc,
                             const struct arena *arena, struct outline *outline)
{
    if ((glimpse->traits & OUTLINE_STORES_WORD) &&
        ((glimpse->rex & REX_W) || glimpse->opcode >= ESCAPED))
        return false;
    if (!(glimpse->addressing & IS_RELATIVE) || outline->kind != OUTLINE_COPY)
        return true;
    outline->traits = (uint8_t)glimpse->traits;
    outline->distance = constant_at(bytes + glimpse->modrm_offset + 1, sizeof(int32_t));
    return can_relocate(arena, pc, glimpse->modrm_offset, glimpse->rex & HAS_X, outline);
}

/* False if it needs decoding. */
static bool outline_transfer(const struct glimpse *glimpse, const uint8_t *bytes,
                             struct outline *outline)
{
    outline->detail = glimpse->opcode & 0xf; /* a branch's condition */
    outline->distance = constant_at(bytes + glimpse->modrm_offset, glimpse->sketch->immediate_size);
    return (outline->kind != OUTLINE_CALL) | (outline->distance != 0);
}

static bool only_compares(const struct glimpse *glimpse)
{
    return glimpse->opcode - GROUP_1 < 4 && glimpse->field == GROUP_1_CMP;
}

/* Unchecked, since code is no object. */
__attribute__((no_sanitize("address", "thread"))) bool arch_outline(struct outline_run *run)
{
    typedef uint64_t any_word __attribute__((aligned(1), may_alias));
    const uintptr_t stop = run->stop;
    const struct outline *const end = run->end;
    const unsigned ending_traits = run->ends_at_store ? OUTLINE_STORES : 0;
    uintptr_t pc = run->pc;
    uint8_t *bytes = run->bytes;
    struct outline *outline = run->next;
    unsigned traits = 0;
    bool has_ended = false;
    while (pc < stop && outline < end && !has_ended) {
        uint64_t word = ((any_word *)bytes)[0] = ((const volatile any_word *)pc)[0];
        ((any_word *)bytes)[1] = ((const volatile any_word *)pc)[1];
        const struct glimpse glimpse = glimpse_at(word);
        if (!glimpse.is_usual)
            break;
        unsigned kind = glimpse.sketch->kind;
        *outline = (struct outline){(uint8_t)glimpse.length, (uint8_t)kind,
                                    (uint8_t)(glimpse.traits & ~OUTLINE_TAKES_ADDRESS), 0, 0};
        if (kind >= OUTLINE_BRANCH) {
            if (!outline_transfer(&glimpse, bytes, outline))
                break;
            has_ended = true;
        } else if ((glimpse.addressing & (IS_RELATIVE | IS_ABSOLUTE)) &&
                   !outline_baseless(&glimpse, bytes, pc, run->arena, outline)) {
            break;
        } else if (glimpse.traits & ending_traits) {
            has_ended = !only_compares(&glimpse);
        }
        traits |= outline++->traits;
        pc += glimpse.length;
        bytes += glimpse.length;
    }
    run->pc = pc;
    run->bytes = bytes;
    run->next = outline;
    run->traits = traits;
    return has_ended;
}

/* As assemblers pad with. */
static bool is_long_no_op(const struct instruction *instruction)
{
    enum { NO_OP = 0x1f };
    const uint8_t *at = instruction->bytes, *end = at + instruction->length;
    while (at + 3 < end && (*at == PREFIX_OPERAND_SIZE || *at == PREFIX_CS))
        at++;
    return at + 2 < end && at[0] == PREFIX_ESCAPE && at[1] == NO_OP && (at[2] >> 3 & 7) == 0;
}

/* A call of the next instruction only fetches the pc, and has no return. After popf the processor
 * may be stepping, and then no no-op can be left out. */
static enum outline_kind kind_of(const struct instruction *instruction)
{
    enum { POPF = 0x9d };
    const struct encoding *encoding = encoding_of(instruction);
    switch (instruction->flow) {
    case FLOW_NEXT:
        if (instruction->length == 1 && instruction->bytes[0] == POPF)
            return OUTLINE_APART;
        if (is_long_no_op(instruction))
            return OUTLINE_NOTHING;
        return encoding->emulation || (instruction->registers &
                                       (REGISTER_BIT(SCRATCH) | REGISTER_BIT(ACCUMULATOR)))
                   ? OUTLINE_INTRICATE
                   : OUTLINE_COPY;
    case FLOW_BRANCH:
        return instruction->can_invert ? OUTLINE_BRANCH : OUTLINE_APART;
    case FLOW_JUMP:
        return OUTLINE_JUMP;
    case FLOW_CALL:
        return instruction->target == instruction_end(instruction) ? OUTLINE_APART : OUTLINE_CALL;
    case FLOW_RETURN:
        return encoding->popped_bytes ? OUTLINE_APART : OUTLINE_RETURN;
    case FLOW_INDIRECT_CALL:
        return OUTLINE_INDIRECT_CALL;
    case FLOW_INDIRECT_JUMP:
        return OUTLINE_INDIRECT_JUMP;
    default:
        return OUTLINE_APART;
    }
}

void arch_outline_decoded(const struct instruction *instruction, const struct arena *arena,
                          struct outline *outline)
{
    const struct encoding *encoding = encoding_of(instruction);
    uintptr_t address =
        encoding->modrm_offset ? instruction->relative_address : instruction->target;
    *outline = (struct outline){
        .length = instruction->length,
        .kind = instruction->is_breakpoint ? OUTLINE_APART : kind_of(instruction),
        .traits = (uint8_t)(weight_of(instruction->weight, ENGINE_STORES) * OUTLINE_STORES |
                            (instruction->relative_address && !instruction->memory_count) *
                                OUTLINE_TAKES_ADDRESS),
        .detail = encoding->condition,
        .distance = (int32_t)(address - instruction_end(instruction)),
    };
    bool is_exact = outline_target(outline, instruction->pc) == address;
    if (!is_exact)
        outline->traits &= ~OUTLINE_TAKES_ADDRESS;
    if (outline->kind == OUTLINE_COPY && encoding->modrm_offset &&
        !(is_exact && can_relocate(arena, instruction->pc, encoding->modrm_offset,
                                   encoding->extends_index, outline)))
        outline->kind = OUTLINE_INTRICATE;
}

static void copy_relative(struct emitter *emitter, const struct outline *outline,
                          const uint8_t *bytes)
{
    struct code *code = emitter->code;
    size_t modrm_offset = outline->detail & ~MADE_ABSOLUTE;
    uintptr_t address = outline_target(outline, emitter->now.pc);
    uint32_t displacement = (uint32_t)address;
    if (outline->detail & MADE_ABSOLUTE) {
        code->next += modrm_offset;
        asm_modrm_absolute(code, bytes[modrm_offset]);
    } else {
        displacement -= (uint32_t)(uintptr_t)(code->next + outline->length);
        code->next += modrm_offset + 1;
    }
    size_t rest = modrm_offset + 1 + sizeof displacement;
    asm_bytes(code, &displacement, sizeof displacement);
    while (rest < outline->length)
        *code->next++ = bytes[rest++];
}

const uint8_t *arch_emit_outlined(struct emitter *emitter, const struct outline *outline,
                                  const struct outline *end, const uint8_t *bytes)
{
    while (outline < end) {
        if (outline->kind != OUTLINE_COPY) {
            memcpy(emitter->code->next, bytes, OUTLINE_BYTES);
            if (outline->kind == OUTLINE_RELATIVE)
                copy_relative(emitter, outline, bytes);
            emitter_step_done(emitter, emitter->now.pc + outline->length);
            bytes += outline++->length;
            continue;
        }
        uint8_t *map = emitter_begin_copies(emitter), *next = emitter->code->next;
        do {
            size_t length = outline->length;
            memcpy(next, bytes, OUTLINE_BYTES);
            *map++ = (uint8_t)length;
            next += length;
            bytes += length;
        } while (++outline < end && outline->kind == OUTLINE_COPY);
        emitter_end_copies(emitter, next, map);
    }
    return bytes;
}

struct branch arch_emit_outlined_branch(struct emitter *emitter, const struct outline *outline)
{
    return asm_branch(emitter->code, outline->detail);
}
