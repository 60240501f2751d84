#include "regions/arena.h"

#include <string.h>

#include "base/error.h"
#include "regions/journal.h"

/* A program may have very many threads with a few calls each, so blocks start small. A block's
 * pages are taken together, so that no page fault lands in a region. */
enum { FIRST_BLOCK = 2048, LARGEST_BLOCK = 256 * 1024 };

void *arena_extend(struct arena *arena, size_t size)
{
    size_t room = arena->block_size ? 2 * arena->block_size : FIRST_BLOCK;
    room = room < LARGEST_BLOCK ? room : LARGEST_BLOCK;
    while (room < size)
        room *= 2;
    char *block = journal_take(room);
    if (!block) {
        error_out_of_memory();
        return NULL;
    }
    arena->block_size = room;
    arena->next = block + size;
    arena->end = block + room;
    return block;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size ? size : 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_copy_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}
