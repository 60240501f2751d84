/* The two L1 caches, arranged so that any hit is cheap.
 *
 * A line is known by a 32-bit key, whose low bits index a hint of where it lies. A hit confirms
 * the hint and writes the time. Only a miss looks through the set, for the way with the oldest
 * time. */
#ifndef MODEL_L1_CACHE_H
#define MODEL_L1_CACHE_H

#include <stdalign.h>

#include "model/geometry.h"

/* Set in the address of a fetch, which gives it keys of its own. */
#define FETCH_MARK ((uint64_t)1 << 63)

/* No line has these two keys. */
#define KEY_OF_EMPTY_WAY 0U
#define KEY_OF_NO_LINE   UINT32_MAX

#define KEY_FACTOR 0x9e3779b1U

enum {
    WAY_BITS = 4,
    HINT_BITS = 16,
    HINTS = 1 << HINT_BITS,
    /* A set is its ways' keys, then their times. */
    TIMES_AT = L1_MOST_WAYS,
    SET_CELLS = 2 * L1_MOST_WAYS,
    LATEST_TIME = (1 << (32 - WAY_BITS)) - 1, /* of the ways that a set lacks */
};

struct l1_cache {
    alignas(64) uint32_t cells[(2 * L1_MOST_SETS + 1) * SET_CELLS];
    uint16_t hints[HINTS];                          /* the cell that may have the key */
    uint32_t first_cells[2], set_masks[2], ways[2]; /* by side: data, then instructions */
    uint32_t now;
    uint64_t filled_code_sets; /* a bit for each, by its number's low bits, that may not be empty */
};

void l1_cache_create(struct l1_cache *level, const struct geometry *geometry);

/* Empties the instruction cache. */
void l1_cache_forget_code(struct l1_cache *level);

/* Makes sure that the clock can advance this far. */
void l1_cache_make_time(struct l1_cache *level, uint32_t accesses);

/* Makes the line at `address` the most recent, and says whether it was there. */
bool l1_cache_touch(struct l1_cache *level, uint64_t address);

/* The last step keeps arrays that lie a power of two apart from sharing hints. */
static inline uint32_t l1_cache_key(uint64_t address)
{
    uint32_t key = ((uint32_t)address >> L1_LINE_BITS) + (uint32_t)(address >> 32) * KEY_FACTOR;
    key ^= key >> HINT_BITS;
    return key == KEY_OF_EMPTY_WAY || key == KEY_OF_NO_LINE ? KEY_FACTOR : key;
}

static inline void l1_cache_note_fill(struct l1_cache *level, uint64_t address)
{
    level->filled_code_sets |= address / FETCH_MARK << (address >> L1_LINE_BITS) % 64;
}

static inline uint32_t l1_cache_set(const struct l1_cache *level, uint64_t address)
{
    size_t side = address / FETCH_MARK;
    return level->first_cells[side] +
           ((uint32_t)address >> L1_LINE_BITS & level->set_masks[side]) * SET_CELLS;
}

#endif
