/* Reads an instruction's prefixes and ModRM. */
#ifndef ENGINE_X86_64_PREFIXES_H
#define ENGINE_X86_64_PREFIXES_H

#include "engine/x86_64/forms.h"

enum prefix_byte {
    PREFIX_ESCAPE = 0x0f,
    PREFIX_ES = 0x26,
    PREFIX_CS = 0x2e,
    PREFIX_SS = 0x36,
    PREFIX_ESCAPE_38 = 0x38,
    PREFIX_ESCAPE_3A = 0x3a,
    PREFIX_DS = 0x3e,
    PREFIX_REX = 0x40,
    PREFIX_EVEX = 0x62,
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_ADDRESS_SIZE = 0x67,
    PREFIX_XOP = 0x8f,
    PREFIX_VEX = 0xc4,
    PREFIX_SHORT_VEX = 0xc5,
    PREFIX_LOCK = 0xf0,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
};

enum { REX_W = 8, REX_RXB = HAS_R | HAS_X | HAS_B };
enum { VEX_RXB_SHIFT = 5, VEX_FIRST_MAP = 1, VEX_W = 0x80 };

enum { MOD_NO_DISPLACEMENT, MOD_DISPLACEMENT_8, MOD_DISPLACEMENT_32, MOD_REGISTER };
enum { RM_SIB = 4, RM_RIP = 5, SIB_NO_INDEX = 4, SIB_NO_BASE = 5 };

static inline bool modrm_has_sib(const uint8_t *modrm)
{
    return (*modrm & 7) == RM_SIB;
}

/* Whether the address is absolute or relative to RIP. */
static inline bool modrm_lacks_base(const uint8_t *modrm)
{
    return (*modrm >> 6 == MOD_NO_DISPLACEMENT) &
           ((modrm[modrm_has_sib(modrm)] & 7) == SIB_NO_BASE);
}

/* The bytes after ModRM, if that names memory. */
static inline unsigned modrm_address_length(const uint8_t *modrm)
{
    unsigned mod = *modrm >> 6;
    return mod * mod + modrm_has_sib(modrm) + 4 * modrm_lacks_base(modrm);
}

struct prefixes {
    unsigned legacy_length; /* of those before REX, VEX, XOP or EVEX */
    unsigned length;        /* of all that comes before the opcode */
    unsigned map;           /* OPCODE_MAPS if the prefixes are invalid */
    unsigned key;           /* but for ModRM's part */
    unsigned features;
    unsigned vvvv, mask;
    enum address_origin origin;
    bool has_rex, is_32_bit;
};

static inline bool prefix_is_rex(uint8_t byte)
{
    return (byte & 0xf0) == PREFIX_REX;
}

enum prefix_kind { NOT_A_PREFIX, IS_LEGACY_PREFIX, IS_VECTOR_PREFIX };

static const uint8_t prefix_kinds[256] = {
    [PREFIX_ES] = IS_LEGACY_PREFIX,           [PREFIX_CS] = IS_LEGACY_PREFIX,
    [PREFIX_SS] = IS_LEGACY_PREFIX,           [PREFIX_DS] = IS_LEGACY_PREFIX,
    [PREFIX_FS] = IS_LEGACY_PREFIX,           [PREFIX_GS] = IS_LEGACY_PREFIX,
    [PREFIX_OPERAND_SIZE] = IS_LEGACY_PREFIX, [PREFIX_ADDRESS_SIZE] = IS_LEGACY_PREFIX,
    [PREFIX_LOCK] = IS_LEGACY_PREFIX,         [PREFIX_REPNE] = IS_LEGACY_PREFIX,
    [PREFIX_REP] = IS_LEGACY_PREFIX,          [PREFIX_EVEX] = IS_VECTOR_PREFIX,
    [PREFIX_XOP] = IS_VECTOR_PREFIX,          [PREFIX_VEX] = IS_VECTOR_PREFIX,
    [PREFIX_SHORT_VEX] = IS_VECTOR_PREFIX,
};

/* Of two that conflict, the later wins. The other segments, and a misplaced REX, do nothing. */
static inline void prefixes_add_legacy(struct prefixes *prefixes, uint8_t byte)
{
    if (byte == PREFIX_OPERAND_SIZE)
        prefixes->key |= KEY_66;
    else if (byte == PREFIX_REP || byte == PREFIX_REPNE)
        prefixes->key = (prefixes->key & KEY_66) | (byte == PREFIX_REP ? PP_F3 : PP_F2)
                                                       << KEY_PP_SHIFT;
    else if (byte == PREFIX_FS || byte == PREFIX_GS)
        prefixes->origin = byte == PREFIX_FS ? FROM_THREAD_POINTER : FROM_SECOND_POINTER;
    else if (byte == PREFIX_LOCK)
        prefixes->features |= HAS_LOCK;
    else if (byte == PREFIX_ADDRESS_SIZE)
        prefixes->is_32_bit = true;
}

/* The two bytes that VEX, XOP and EVEX share: ~R ~X ~B and the map; then W ~vvvv L pp. */
static inline void prefixes_add_vector(struct prefixes *prefixes, unsigned first, unsigned second)
{
    prefixes->vvvv = ~second >> 3 & 15;
    prefixes->features |= (~first >> VEX_RXB_SHIFT & REX_RXB) | (prefixes->vvvv ? HAS_VVVV : 0) |
                          (prefixes->vvvv & 8 ? HAS_VVVV_8 : 0);
    prefixes->key = (second & VEX_W ? KEY_W : 0) | (second & 3) << KEY_PP_SHIFT;
}

static inline void prefixes_add_vex(struct prefixes *prefixes, unsigned first, unsigned second,
                                    bool is_xop)
{
    unsigned map = (first & 31) - (is_xop ? 8 : 1);
    prefixes_add_vector(prefixes, first, second);
    prefixes->key |= (second >> 2 & 1) << KEY_L_SHIFT;
    prefixes->map = map > 2 ? OPCODE_MAPS : (is_xop ? MAP_XOP_8 : MAP_VEX_1) + map;
}

/* ~R ~X ~B ~R' 0 mmm; then W ~vvvv 1 pp; then z L'L b ~V' aaa. */
static inline void prefixes_add_evex(struct prefixes *prefixes, const uint8_t *payload)
{
    static const uint8_t maps[] = {OPCODE_MAPS, MAP_EVEX_1, MAP_EVEX_2, MAP_EVEX_3,
                                   OPCODE_MAPS, MAP_EVEX_5, MAP_EVEX_6, OPCODE_MAPS};
    unsigned last = payload[2];
    prefixes_add_vector(prefixes, payload[0], payload[1]);
    prefixes->mask = last & 7;
    prefixes->key |= (last >> 5 & 3) << KEY_L_SHIFT | (last & 0x10 ? KEY_EVEX_B : 0);
    prefixes->features |= (payload[0] & 0x10 ? 0 : HAS_HIGH_R) | (last & 8 ? 0 : HAS_HIGH_V) |
                          (prefixes->mask ? HAS_MASK : HAS_NO_MASK) |
                          (last & 0x80 ? HAS_ZEROING : 0);
    bool is_valid = !(payload[0] & 8) && (payload[1] & 4) && (prefixes->mask || !(last & 0x80));
    prefixes->map = is_valid ? maps[payload[0] & 7] : OPCODE_MAPS;
}

static inline void prefixes_read_vector(struct prefixes *prefixes, const uint8_t *at)
{
    bool conflicts = prefixes->key;
    if (*at == PREFIX_EVEX) {
        prefixes_add_evex(prefixes, at + 1);
        prefixes->length += 4;
    } else if (*at == PREFIX_SHORT_VEX) { /* ~R ~vvvv L pp, in the first map */
        prefixes_add_vex(prefixes, (at[1] & 0x80) | 0x61, at[1] & ~VEX_W, false);
        prefixes->length += 2;
    } else {
        prefixes_add_vex(prefixes, at[1], at[2], *at == PREFIX_XOP);
        prefixes->length += 3;
    }
    if (conflicts)
        prefixes->map = OPCODE_MAPS;
}

/* Of the escapes, only the one to the second map. */
static inline void prefixes_read_rex_and_escape(struct prefixes *prefixes, const uint8_t *at)
{
    bool has_rex = prefix_is_rex(*at), escapes = at[has_rex] == PREFIX_ESCAPE;
    unsigned rex = *at & -(unsigned)has_rex;
    prefixes->has_rex = has_rex;
    prefixes->features |= rex & REX_RXB;
    prefixes->key |= (rex & REX_W) * (KEY_W / REX_W) | (rex & HAS_B) * KEY_B;
    prefixes->map = escapes;
    prefixes->length += has_rex + escapes;
}

/* `bytes` must go on for 4 more after one that is no prefix. */
static inline struct prefixes prefixes_read(const uint8_t *bytes)
{
    struct prefixes prefixes = {0};
    const uint8_t *at = bytes;
    for (;; at++) {
        uint8_t after_rex = at[prefix_is_rex(*at)];
        if (prefix_kinds[after_rex] != IS_LEGACY_PREFIX && !prefix_is_rex(after_rex))
            break;
        prefixes_add_legacy(&prefixes, *at);
    }
    prefixes.length = prefixes.legacy_length = (unsigned)(at - bytes);

    /* XOP's maps are those that would make it an invalid pop. */
    if (prefix_kinds[*at] == IS_VECTOR_PREFIX && (*at != PREFIX_XOP || (at[1] & 31) >= 8)) {
        prefixes_read_vector(&prefixes, at);
        return prefixes;
    }
    prefixes_read_rex_and_escape(&prefixes, at);
    uint8_t next = bytes[prefixes.length];
    if (prefixes.map == MAP_0F && (next == PREFIX_ESCAPE_38 || next == PREFIX_ESCAPE_3A)) {
        prefixes.map = next == PREFIX_ESCAPE_38 ? MAP_0F38 : MAP_0F3A;
        prefixes.length++;
    }
    return prefixes;
}

#endif
