/* Each word of the log has a label, a byte that says what the word is.
 *
 * The label of a plain access is its size, with LABEL_WRITES if it is a write; its word is the
 * address. Every other label looks like a size that no line can hold. */
#ifndef ENGINE_LABELS_H
#define ENGINE_LABELS_H

#include "engine/first_level.h"

enum {
    LABEL_BEYOND = 0, /* not written, and past the log's limit */
    LABEL_SKIP =
        0x7d, /* a record's header, the rest of an entry, or an access that did not happen */
    LABEL_COMPLEX = 0x7e, /* the number of an access that is not plain */
    LABEL_SIZE_MASK = 0x7f,
    LABEL_WRITES = 0x80,
    LABEL_FREE = 0xff, /* not written */
};

/* Translated code writes this many with one store. */
enum { LABELS_AT_ONCE = 4 };

static inline unsigned label_size(uint8_t label)
{
    return label & LABEL_SIZE_MASK;
}

static inline bool label_is_plain(uint8_t label)
{
    return label_size(label) <= ENGINE_L1_LINE_SIZE;
}

static inline enum engine_access label_kind(uint8_t label, uint64_t word)
{
    return ENGINE_READ + (label >= LABEL_WRITES) - (label < LABEL_WRITES && word >= FETCH_MARK);
}

#endif
