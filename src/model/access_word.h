/* A memory access as one 64-bit word, the form in which the cache model takes many at once.
 *
 * A plain word is the address, with its top byte replaced by a label that gives the kind and size.
 * The commonest access, a read of eight bytes, has the label 0. A complex word begins an entry that
 * only the log's owner understands. Every word that is not plain looks like an access that
 * straddles two lines, and so falls out of the model's fast path.
 *
 * A log may also have words of branches, which must be taken out before the rest are replayed. */
#ifndef MODEL_ACCESS_WORD_H
#define MODEL_ACCESS_WORD_H

#include "model/l1_cache.h"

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
#define WORD_SKIPPED ((uint64_t)LABEL_NOT_PLAIN << LABEL_AT | (L1_LINE_SIZE - 1))

static inline uint8_t word_label_for(enum access_kind kind, unsigned size)
{
    return (uint8_t)((kind == ACCESS_FETCH   ? LABEL_FETCHES
                      : kind == ACCESS_WRITE ? LABEL_WRITES
                                             : 0) |
                     ((size - 1) ^ USUAL_EXTENT));
}

static inline uint64_t word_of_fetch(uintptr_t address)
{
    return address | (uint64_t)word_label_for(ACCESS_FETCH, 1) << LABEL_AT;
}

/* Begins an entry that is not a plain access. For a small `number` it is a small negative constant,
 * which is cheap to store. */
static inline uint64_t word_of_complex(uint32_t number)
{
    return ~((uint64_t)number << L1_LINE_BITS);
}

static inline uint64_t word_number(uint64_t complex)
{
    return ~complex >> L1_LINE_BITS;
}

static inline bool word_is_complex(uint64_t word)
{
    return word >> LABEL_AT == LABEL_COMPLEX;
}

/* For an outcome of predictor.h. It is a small negative constant too. */
static inline uint64_t word_of_branch(uint32_t outcome)
{
    return (uint64_t)(int64_t)(int32_t)outcome;
}

/* Whether a word that seems complex is, and is not a branch's. */
static inline bool word_is_truly_complex(uint64_t word)
{
    const uint64_t bits = (uint64_t)LABEL_COMPLEX << LABEL_AT | (L1_LINE_SIZE - 1);
    return (word & bits) == bits;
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
    return word % L1_LINE_SIZE + word_extent(word) >= L1_LINE_SIZE;
}

static inline enum access_kind word_kind(uint64_t word)
{
    return word & FETCH_MARK                 ? ACCESS_FETCH
           : word >> LABEL_AT & LABEL_WRITES ? ACCESS_WRITE
                                             : ACCESS_READ;
}

/* As the cache model takes it. */
static inline uint64_t word_address(uint64_t word)
{
    return word & (FETCH_MARK | WORD_ADDRESS_MASK);
}

#endif
