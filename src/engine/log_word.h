/* A word of a log that has no records.
 *
 * A plain access is its address, with a label in the top byte that says what kind and size it is.
 * An address's own top byte is the label of the commonest access, a read of eight bytes. Every
 * other word looks like an access that straddles two lines, and so falls out of the model's fast
 * path. */
#ifndef ENGINE_LOG_WORD_H
#define ENGINE_LOG_WORD_H

#include "engine/first_level.h"

enum {
    LABEL_AT = 56,
    LABEL_EXTENT_MASK = 0x3f, /* the size less one, exclusive-or USUAL_EXTENT */
    USUAL_EXTENT = 7,
    LABEL_WRITES = 0x40,
    LABEL_FETCHES = 0x80,
    LABEL_NOT_PLAIN = LABEL_WRITES | LABEL_FETCHES,
    LABEL_COMPLEX = 0xff,
};

#define WORD_ADDRESS_MASK (((uint64_t)1 << LABEL_AT) - 1)

/* In the place of an access that did not happen. */
#define WORD_SKIPPED ((uint64_t)LABEL_NOT_PLAIN << LABEL_AT | (ENGINE_L1_LINE_SIZE - 1))

static inline uint8_t word_label_for(enum engine_access kind, unsigned size)
{
    return (uint8_t)((kind == ENGINE_FETCH   ? LABEL_FETCHES
                      : kind == ENGINE_WRITE ? LABEL_WRITES
                                             : 0) |
                     ((size - 1) ^ USUAL_EXTENT));
}

static inline uint64_t word_of_fetch(uintptr_t address)
{
    return address | (uint64_t)word_label_for(ENGINE_FETCH, 1) << LABEL_AT;
}

/* Begins an entry that is not a plain access. It fits a 32-bit immediate if `number` has 25 bits.
 */
static inline uint64_t word_of_complex(uint32_t number)
{
    return ~((uint64_t)number << LINE_BITS);
}

static inline uint64_t word_number(uint64_t complex)
{
    return ~complex >> LINE_BITS;
}

static inline bool word_is_complex(uint64_t word)
{
    return word >> LABEL_AT == LABEL_COMPLEX;
}

static inline bool word_is_plain(uint64_t word)
{
    return word >> LABEL_AT < LABEL_NOT_PLAIN;
}

/* The rest are for a plain word. */

static inline unsigned word_extent(uint64_t word)
{
    return (word >> LABEL_AT & LABEL_EXTENT_MASK) ^ USUAL_EXTENT;
}

static inline bool word_straddles(uint64_t word)
{
    return word % ENGINE_L1_LINE_SIZE + word_extent(word) >= ENGINE_L1_LINE_SIZE;
}

static inline enum engine_access word_kind(uint64_t word)
{
    return word & FETCH_MARK                 ? ENGINE_FETCH
           : word >> LABEL_AT & LABEL_WRITES ? ENGINE_WRITE
                                             : ENGINE_READ;
}

/* As the cache model takes it. */
static inline uint64_t word_address(uint64_t word)
{
    return word & (FETCH_MARK | WORD_ADDRESS_MASK);
}

#endif
