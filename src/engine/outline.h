/* The little that must be known of an instruction to copy and count it. The commonest can be
 * outlined several times faster than they can be decoded. */
#ifndef ENGINE_OUTLINE_H
#define ENGINE_OUTLINE_H

#include "engine/instruction.h"

/* So many can be read wherever an outlined instruction's bytes are. */
enum { OUTLINE_BYTES = 16 };

enum outline_kind {
    OUTLINE_COPY,
    OUTLINE_NOTHING,   /* a no-op */
    OUTLINE_RELATIVE,  /* it has an operand relative to the pc */
    OUTLINE_INTRICATE, /* it is for arch_emit_copy, with its registers lent */
    OUTLINE_APART,     /* a rare transfer, which is for arch_emit_transfer */
    OUTLINE_BRANCH,
    OUTLINE_JUMP,
    OUTLINE_CALL,
    OUTLINE_RETURN,
    OUTLINE_INDIRECT_CALL,
    OUTLINE_INDIRECT_JUMP,
};

enum outline_trait {
    OUTLINE_STORES = 1,        /* or may */
    OUTLINE_STORES_WORD = 2,   /* perhaps 8 bytes, without reading them */
    OUTLINE_TAKES_ADDRESS = 4, /* relative to the pc, without an access */
};

struct outline {
    uint8_t length, kind, traits;
    uint8_t detail;   /* the back end's own, unless it needs decoding */
    int32_t distance; /* from its end to its target or relative operand */
};

/* Instructions to be outlined in turn. Each is first copied, since another thread may be rewriting
 * it. `pc`, `bytes` and `next` move past them. */
struct outline_run {
    const struct arena *arena; /* that they are to be emitted in */
    uintptr_t pc, stop;        /* OUTLINE_BYTES can be read at any pc before `stop` */
    uint8_t *bytes;
    struct outline *next;
    const struct outline *end;
    bool ends_at_store;
    unsigned traits; /* a result: of any of them */
};

static inline bool outline_is_transfer(const struct outline *outline)
{
    return outline->kind >= OUTLINE_BRANCH;
}

static inline bool outline_needs_decoding(const struct outline *outline)
{
    return outline->kind == OUTLINE_INTRICATE || outline->kind >= OUTLINE_INDIRECT_CALL;
}

static inline uintptr_t outline_target(const struct outline *outline, uintptr_t pc)
{
    return pc + outline->length + (uintptr_t)(intptr_t)outline->distance;
}

#endif
