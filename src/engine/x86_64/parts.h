/* Finds an instruction's form, and where its parts are. Only the decoder includes this. */
#ifndef ENGINE_X86_64_PARTS_H
#define ENGINE_X86_64_PARTS_H

#include "engine/x86_64/prefixes.h"

#define STEP static inline __attribute__((always_inline))

struct parts {
    struct prefixes prefixes;
    const struct form *form;
    unsigned traits; /* the form's */
    uint8_t opcode;
    const uint8_t *modrm;
    unsigned address_length; /* after ModRM */
    unsigned length;         /* for an unknown form, how many bytes showed it to be that */
};

static inline unsigned extended(unsigned low_bits, unsigned features, enum feature extension)
{
    return (low_bits & 7) | (features & extension ? 8 : 0);
}

/* These two have their fourth bits. */
STEP unsigned parts_reg(const struct parts *parts)
{
    return extended(*parts->modrm >> 3, parts->prefixes.features, HAS_R);
}

STEP unsigned parts_rm(const struct parts *parts)
{
    bool has_modrm = parts->traits & FORM_HAS_MODRM;
    return extended(parts->modrm[has_modrm - 1], parts->prefixes.features, HAS_B);
}

static inline unsigned parts_vector_index(const struct parts *parts)
{
    unsigned features = parts->prefixes.features;
    return extended(parts->modrm[1] >> 3, features, HAS_X) | (features & HAS_HIGH_V ? 16 : 0);
}

/* Gathers, tile products and complex products may not write over a source. */
static inline bool parts_have_distinct_registers(const struct parts *parts)
{
    unsigned features = parts->prefixes.features, vvvv = parts->prefixes.vvvv;
    unsigned reg = parts_reg(parts) | (features & HAS_HIGH_R ? 16 : 0);
    bool has_lanes = parts->traits & FORM_HAS_VECTOR_INDEX;
    if (!(features & (HAS_MASK | HAS_NO_MASK))) {
        unsigned source = has_lanes ? parts_vector_index(parts) : parts_rm(parts);
        return reg != source && reg != vvvv && source != vvvv;
    }
    if (has_lanes)
        return reg != parts_vector_index(parts);
    return reg != (vvvv | (features & HAS_HIGH_V ? 16 : 0)) &&
           ((parts->traits & FORM_HAS_ADDRESS) ||
            reg != (parts_rm(parts) | (features & HAS_X ? 16 : 0)));
}

STEP void parts_find_form(struct parts *parts, const uint8_t *bytes)
{
    const uint8_t *modrm = parts->modrm = bytes + parts->prefixes.length + 1;
    unsigned is_register = KEY_IS_REGISTER & *modrm & *modrm >> 1;
    parts->opcode = modrm[-1];
    parts->form = form_find(parts->prefixes.map, parts->opcode,
                            parts->prefixes.key | (*modrm & (KEY_REG | KEY_RM)) | is_register);
    parts->traits = parts->form->traits;
}

/* Its opcode follows the address. */
static inline void parts_find_3dnow_form(struct parts *parts)
{
    const uint8_t *modrm = parts->modrm;
    bool is_register = *modrm >> 6 == MOD_REGISTER;
    unsigned address_length = is_register ? 0 : modrm_address_length(modrm);
    parts->opcode = modrm[1 + address_length];
    parts->form = form_find(MAP_3DNOW, parts->opcode,
                            parts->prefixes.key | (is_register ? KEY_IS_REGISTER : 0));
    parts->traits = parts->form->traits;
    parts->length += 1 + address_length;
}

STEP void parts_find_length(struct parts *parts)
{
    parts->address_length =
        parts->traits & FORM_HAS_ADDRESS ? modrm_address_length(parts->modrm) : 0;
    if (parts->traits & FORM_HAS_OFFSET)
        parts->address_length = parts->prefixes.is_32_bit ? 4 : 8;
    parts->length = parts->prefixes.length + 1 + !!(parts->traits & FORM_HAS_MODRM) +
                    parts->address_length + parts->form->immediate_size;
}

static inline struct parts parts_find(const uint8_t *bytes)
{
    struct parts parts = {.prefixes = prefixes_read(bytes), .form = forms, .modrm = bytes};
    parts.length = parts.prefixes.length;
    if (parts.prefixes.map == OPCODE_MAPS)
        return parts;
    parts_find_form(&parts, bytes);
    parts.length += 2;
    if (parts.prefixes.map == MAP_0F && parts.opcode == PREFIX_ESCAPE)
        parts_find_3dnow_form(&parts);
    if (parts.form == forms)
        return parts;
    parts_find_length(&parts);
    if ((parts.prefixes.features & parts.form->forbidden) ||
        ((parts.traits & FORM_NEEDS_DISTINCT_REGISTERS) && !parts_have_distinct_registers(&parts)))
        parts.form = forms;
    return parts;
}

#endif
