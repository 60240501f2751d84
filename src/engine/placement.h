/* Where the engine's growing memory goes: code near the application's, and none of it where the
 * application may be about to map something. */
#ifndef ENGINE_PLACEMENT_H
#define ENGINE_PLACEMENT_H

#include "engine/host.h"

/* Memory of this size or more is asked for in huge pages, since faults cost more than zeroing. */
enum { HUGE_PAGE = 2 << 20 };

/* As host_map, for memory that will be filled from end to end. */
void *placement_map(size_t size, int protection);

/* For code that translates `pc`. NULL if a few tries find no room near it. */
void *placement_map_near(uintptr_t pc, size_t size);

/* The same for all the code between two addresses, at a distance that depends only on `number`,
 * which is 0 or 1. That is beyond the others, and the code is too high for a short address. */
void *placement_map_apart(uintptr_t start, uintptr_t end, unsigned number, size_t size);

/* Takes the pages' faults all at once, for memory that is about to be written. */
void placement_fill(void *start, size_t size);

/* From any thread: the application has unmapped this, and may count on finding it free. */
void placement_note_hole(uintptr_t start, size_t length);

/* An array that moves as it grows. It starts as all zeros, or with memory of its owner's. */
struct growing {
    void *items;
    size_t size;
    bool is_mapped;
};

bool placement_grow(struct growing *array, size_t used, size_t wanted);

/* Makes room for `more` items after the first `count`. False if there is no memory. */
static inline bool placement_reserve(struct growing *array, size_t item_size, size_t count,
                                     size_t more)
{
    return (count + more) * item_size <= array->size ||
           placement_grow(array, count * item_size, (count + more) * item_size);
}

void placement_free(struct growing *array);

#endif
