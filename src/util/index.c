#include "util/index.h"

#include <stdlib.h>

enum { FIRST_SIZE = 8 };

static void place(struct index *index, struct index_slot slot)
{
    size_t position = slot.hash;
    while (index->slots[position & (index->size - 1)].item)
        position++;
    index->slots[position & (index->size - 1)] = slot;
    index->count++;
}

static bool grow(struct index *index)
{
    struct index larger = {.size = index->size ? 2 * index->size : FIRST_SIZE};
    if (!(larger.slots = calloc(larger.size, sizeof *larger.slots)))
        return false;
    for (size_t i = 0; i < index->size; i++)
        if (index->slots[i].item)
            place(&larger, index->slots[i]);
    free(index->slots);
    *index = larger;
    return true;
}

bool index_add(struct index *index, unsigned hash, void *item)
{
    if (2 * index->count >= index->size && !grow(index))
        return false;
    place(index, (struct index_slot){item, hash});
    return true;
}

void index_clear(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}
