#include "model/l1_cache.h"

#include <string.h>

_Static_assert(1 << WAY_BITS == L1_MOST_WAYS, "the bits match the size");

static uint32_t end_of_side(const struct l1_cache *level, int side)
{
    return level->first_cells[side] + (level->set_masks[side] + 1) * SET_CELLS;
}

static void empty_set(struct l1_cache *level, int side, uint32_t set)
{
    uint32_t *cells = level->cells + level->first_cells[side] + (size_t)set * SET_CELLS;
    for (uint32_t way = 0; way < L1_MOST_WAYS; way++) {
        cells[way] = KEY_OF_EMPTY_WAY;
        cells[TIMES_AT + way] = way < level->ways[side] ? 0 : LATEST_TIME;
    }
}

void l1_cache_create(struct l1_cache *level, const struct geometry *geometry)
{
    const struct cache_shape shapes[] = {geometry->data[0], geometry->instructions};
    /* An unused hint leads to the first cell, and the key there never has that hint. */
    level->cells[0] = KEY_OF_NO_LINE - 1;
    level->hints[level->cells[0] % HINTS] = 1;
    for (int side = 0; side < 2; side++) {
        level->first_cells[side] = side ? end_of_side(level, 0) : SET_CELLS;
        level->set_masks[side] = shapes[side].sets - 1;
        level->ways[side] = shapes[side].ways;
        for (uint32_t set = 0; set < shapes[side].sets; set++)
            empty_set(level, side, set);
    }
    level->now = 1;
}

void l1_cache_forget_code(struct l1_cache *level)
{
    for (; level->filled_code_sets; level->filled_code_sets &= level->filled_code_sets - 1)
        for (uint32_t set =
                 (uint32_t)__builtin_ctzll(level->filled_code_sets) & level->set_masks[1];
             set <= level->set_masks[1]; set += 64)
            empty_set(level, 1, set);
}

/* Only the order within a set matters. */
static void rank_times(uint32_t *times, uint32_t ways)
{
    uint32_t ranks[L1_MOST_WAYS] = {0};
    for (uint32_t way = 0; way < ways; way++)
        for (uint32_t other = 0; other < ways; other++)
            ranks[way] += times[other] < times[way];
    memcpy(times, ranks, ways * sizeof *ranks);
}

void l1_cache_make_time(struct l1_cache *level, uint32_t accesses)
{
    if (level->now + accesses < LATEST_TIME)
        return;
    for (int side = 0; side < 2; side++)
        for (uint32_t cell = level->first_cells[side]; cell < end_of_side(level, side);
             cell += SET_CELLS)
            rank_times(level->cells + cell + TIMES_AT, level->ways[side]);
    level->now = L1_MOST_WAYS;
}

/* The cell that has the key, or else the one to put it in. */
static uint32_t search(const struct l1_cache *level, uint64_t address, uint32_t key)
{
    uint32_t first = l1_cache_set(level, address), oldest = first;
    for (uint32_t cell = first; cell < first + L1_MOST_WAYS; cell++) {
        if (level->cells[cell] == key)
            return cell;
        if (level->cells[cell + TIMES_AT] < level->cells[oldest + TIMES_AT])
            oldest = cell;
    }
    return oldest;
}

bool l1_cache_touch(struct l1_cache *level, uint64_t address)
{
    uint32_t key = l1_cache_key(address);
    uint16_t *hint = &level->hints[key % HINTS];
    if (level->cells[*hint] != key)
        *hint = (uint16_t)search(level, address, key);
    bool is_hit = level->cells[*hint] == key;
    l1_cache_make_time(level, 1);
    l1_cache_note_fill(level, address);
    level->cells[*hint] = key;
    level->cells[*hint + TIMES_AT] = level->now++;
    return is_hit;
}
