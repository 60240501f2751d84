#include "engine/first_level.h"

#include <string.h>

_Static_assert(1 << LINE_BITS == ENGINE_L1_LINE_SIZE && 1 << WAY_BITS == ENGINE_L1_MOST_WAYS,
               "the bits match the sizes");

static uint32_t end_of_side(const struct first_level *level, int side)
{
    return level->first_cells[side] + (level->set_masks[side] + 1) * SET_CELLS;
}

static void empty_set(struct first_level *level, int side, uint32_t set)
{
    uint32_t *cells = level->cells + level->first_cells[side] + (size_t)set * SET_CELLS;
    for (uint32_t way = 0; way < ENGINE_L1_MOST_WAYS; way++) {
        cells[way] = KEY_OF_EMPTY_WAY;
        cells[TIMES_AT + way] = way < level->ways[side] ? 0 : LATEST_TIME;
    }
}

void first_level_create(struct first_level *level, const struct engine_machine *machine)
{
    const struct engine_cache_shape shapes[] = {machine->data[0], machine->instructions};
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

void first_level_forget_code(struct first_level *level)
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
    uint32_t ranks[ENGINE_L1_MOST_WAYS] = {0};
    for (uint32_t way = 0; way < ways; way++)
        for (uint32_t other = 0; other < ways; other++)
            ranks[way] += times[other] < times[way];
    memcpy(times, ranks, ways * sizeof *ranks);
}

void first_level_make_time(struct first_level *level, uint32_t accesses)
{
    if (level->now + accesses < LATEST_TIME)
        return;
    for (int side = 0; side < 2; side++)
        for (uint32_t cell = level->first_cells[side]; cell < end_of_side(level, side);
             cell += SET_CELLS)
            rank_times(level->cells + cell + TIMES_AT, level->ways[side]);
    level->now = ENGINE_L1_MOST_WAYS;
}

/* The cell that has the key, or else the one to put it in. */
static uint32_t search(const struct first_level *level, uint64_t address, uint32_t key)
{
    uint32_t first = first_level_set(level, address), oldest = first;
    for (uint32_t cell = first; cell < first + ENGINE_L1_MOST_WAYS; cell++) {
        if (level->cells[cell] == key)
            return cell;
        if (level->cells[cell + TIMES_AT] < level->cells[oldest + TIMES_AT])
            oldest = cell;
    }
    return oldest;
}

bool first_level_touch(struct first_level *level, uint64_t address)
{
    uint32_t key = first_level_key(address);
    uint16_t *hint = &level->hints[key % HINTS];
    if (level->cells[*hint] != key)
        *hint = (uint16_t)search(level, address, key);
    bool is_hit = level->cells[*hint] == key;
    first_level_make_time(level, 1);
    first_level_note_fill(level, address);
    level->cells[*hint] = key;
    level->cells[*hint + TIMES_AT] = level->now++;
    return is_hit;
}
