/* One thread's part of the journal, which lasts as long as the process. */
#ifndef REGIONS_ARENA_H
#define REGIONS_ARENA_H

#include <stddef.h>

/* Start from all zeros. */
struct arena {
    char *next, *end;
    size_t block_size;
};

void *arena_extend(struct arena *arena, size_t size);

/* Zeroed memory; NULL, with the error recorded, if there is none. */
static inline void *arena_allocate(struct arena *arena, size_t size)
{
    size = (size + sizeof(long long) - 1) / sizeof(long long) * sizeof(long long);
    if (size > (size_t)(arena->end - arena->next))
        return arena_extend(arena, size);
    arena->next += size;
    return arena->next - size;
}

/* These two fail likewise. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_copy_text(struct arena *arena, const char *text);

#endif
