/* Mnemonics are regular: a `v` for the newer encodings, a stem, and a suffix for the shape. */
#include "engine/decoder/arithmetic.h"

#include "util/text.h"

struct stem {
    const char *start;
    uint8_t kind, operations; /* in each lane of the result */
};

/* The first that fits wins. */
static const struct stem vector_stems[] = {
    {"add", ENGINE_ADDS, 1},
    {"sub", ENGINE_ADDS, 1},
    {"hadd", ENGINE_ADDS, 1},
    {"hsub", ENGINE_ADDS, 1},
    {"mul", ENGINE_MULTIPLIES, 1},
    {"div", ENGINE_DIVIDES, 1},
    {"sqrt", ENGINE_ROOTS, 1},
    {"rcp", ENGINE_INVERSES, 1},
    {"rsqrt", ENGINE_INVERSES, 1},
    /* A complex number is two lanes. */
    {"fmaddc", ENGINE_FUSED, 4},
    {"fcmaddc", ENGINE_FUSED, 4},
    {"fmulc", ENGINE_MULTIPLIES, 3},
    {"fcmulc", ENGINE_MULTIPLIES, 3},
    {"fmadd", ENGINE_FUSED, 2},
    {"fmsub", ENGINE_FUSED, 2},
    {"fnmadd", ENGINE_FUSED, 2},
    {"fnmsub", ENGINE_FUSED, 2},
    {"4fmadd", ENGINE_FUSED, 8},
    {"4fnmadd", ENGINE_FUSED, 8},
    {"dpbf16", ENGINE_OTHER_ARITHMETIC, 4},
    {"dpp", ENGINE_OTHER_ARITHMETIC, 0}, /* its immediate says */
    {"min", ENGINE_OTHER_ARITHMETIC, 1},
    {"max", ENGINE_OTHER_ARITHMETIC, 1},
    {"range", ENGINE_OTHER_ARITHMETIC, 1},
    {"scalef", ENGINE_OTHER_ARITHMETIC, 1},
    {"exp2", ENGINE_OTHER_ARITHMETIC, 1},
};

static const struct stem x87_stems[] = {
    {"fadd", ENGINE_ADDS, 1},
    {"fiadd", ENGINE_ADDS, 1},
    {"fsub", ENGINE_ADDS, 1},
    {"fisub", ENGINE_ADDS, 1},
    {"fmul", ENGINE_MULTIPLIES, 1},
    {"fimul", ENGINE_MULTIPLIES, 1},
    {"fdiv", ENGINE_DIVIDES, 1},
    {"fidiv", ENGINE_DIVIDES, 1},
    {"fsqrt", ENGINE_ROOTS, 1},
    {"fsincos", ENGINE_OTHER_ARITHMETIC, 2},
    {"fsin", ENGINE_OTHER_ARITHMETIC, 1},
    {"fcos", ENGINE_OTHER_ARITHMETIC, 1},
    {"fptan", ENGINE_OTHER_ARITHMETIC, 1},
    {"fpatan", ENGINE_OTHER_ARITHMETIC, 1},
    {"fprem", ENGINE_OTHER_ARITHMETIC, 1},
    {"fscale", ENGINE_OTHER_ARITHMETIC, 1},
    {"f2xm1", ENGINE_OTHER_ARITHMETIC, 1},
    {"fyl2x", ENGINE_OTHER_ARITHMETIC, 1},
};

static const char *const integer_stems[] = {
    "padd", "psub", "phadd", "phsub", "pmul", "pmadd", "pmac",   "pmadc", "pdp",    "p4dp",
    "pavg", "pabs", "psign", "pmin",  "pmax", "phmin", "psadbw", "mpsad", "dbpsad",
};

/* By the last letter of the mnemonic. */
static const struct precision {
    char letter;
    uint8_t bits, operations, vectors;
} precisions[] = {
    {'s', 32, ENGINE_SINGLE_OPERATIONS, ENGINE_SINGLE_VECTORS},
    {'d', 64, ENGINE_DOUBLE_OPERATIONS, ENGINE_DOUBLE_VECTORS},
    {'h', 16, ENGINE_HALF_OPERATIONS, ENGINE_HALF_VECTORS},
};

static bool starts_with(const char *name, const char *start)
{
    while (*start && *start == *name)
        start++, name++;
    return *start == 0;
}

static const struct stem *find_stem(const char *name, const struct stem *stems, size_t count)
{
    for (const struct stem *stem = stems; stem < stems + count; stem++)
        if (starts_with(name, stem->start))
            return stem;
    return NULL;
}

/* In each 128 bits: the products that the immediate selects, and the additions that join them. */
static unsigned dot_product_operations(const ZydisDecodedInstruction *is, unsigned width,
                                       unsigned bits)
{
    unsigned selected = (unsigned)is->raw.imm[0].value.u >> 4 & ((1U << 128 / bits) - 1);
    return selected ? (2 * (unsigned)__builtin_popcount(selected) - 1) * (width / 128) : 0;
}

static struct weight floating_weight(const ZydisDecodedInstruction *is, const struct stem *stem,
                                     const char *suffix, unsigned width)
{
    const struct precision *precision = precisions;
    while (precision->letter != suffix[1])
        if (++precision == precisions + COUNT_OF(precisions))
            return (struct weight){0};
    bool is_packed = suffix[0] == 'p';
    bool is_complex = suffix[-1] == 'c';
    unsigned lanes = is_packed ? width / precision->bits : 1U + is_complex;
    return (struct weight){
        ENGINE_BIT(stem->kind) | ENGINE_BIT(precision->operations) |
            (is_packed ? ENGINE_BIT(precision->vectors) : 0),
        stem->operations ? stem->operations * lanes
                         : dot_product_operations(is, width, precision->bits),
    };
}

static struct weight vector_weight(const ZydisDecodedInstruction *is, unsigned width)
{
    const ZydisShortString *mnemonic = ZydisMnemonicGetStringWrapped(is->mnemonic);
    const char *name = mnemonic->data + (mnemonic->data[0] == 'v');
    const struct stem *stem = find_stem(name, vector_stems, COUNT_OF(vector_stems));
    if (stem)
        return floating_weight(is, stem, mnemonic->data + mnemonic->size - 2, width);
    for (size_t i = 0; i < COUNT_OF(integer_stems); i++)
        if (starts_with(name, integer_stems[i]))
            return (struct weight){ENGINE_BIT(ENGINE_INTEGER_VECTORS), 0};
    return (struct weight){0};
}

static struct weight x87_weight(const ZydisDecodedInstruction *is)
{
    const struct stem *stem =
        find_stem(ZydisMnemonicGetString(is->mnemonic), x87_stems, COUNT_OF(x87_stems));
    if (!stem)
        return (struct weight){0};
    return (struct weight){ENGINE_BIT(stem->kind) | ENGINE_BIT(ENGINE_EXTENDED_OPERATIONS),
                           stem->operations};
}

struct weight arithmetic_weight(const ZydisDecodedInstruction *is,
                                const ZydisDecodedOperand *operands)
{
    if (is->meta.category == ZYDIS_CATEGORY_X87_ALU)
        return x87_weight(is);
    if (is->mnemonic == ZYDIS_MNEMONIC_TDPBF16PS)
        return (struct weight){ENGINE_BIT(ENGINE_OTHER_ARITHMETIC) |
                                   ENGINE_BIT(ENGINE_SINGLE_VECTORS) |
                                   ENGINE_BIT(ENGINE_TILE_PRODUCTS),
                               0};
    if (operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return (struct weight){0};
    ZydisRegisterClass class = ZydisRegisterGetClass(operands[0].reg.value);
    if (class != ZYDIS_REGCLASS_MMX && class != ZYDIS_REGCLASS_XMM && class != ZYDIS_REGCLASS_YMM &&
        class != ZYDIS_REGCLASS_ZMM)
        return (struct weight){0};
    return vector_weight(is, ZydisRegisterClassGetWidth(ZYDIS_MACHINE_MODE_LONG_64, class));
}
