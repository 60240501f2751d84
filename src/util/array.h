/* Arrays that grow by doubling. */
#ifndef UTIL_ARRAY_H
#define UTIL_ARRAY_H

#include <stdlib.h>

/* Returns the array, perhaps moved, with room for one more than its `count` items; or NULL, leaving
 * it as it was. The room is implied by the count, so none has to be kept. */
static inline void *array_grow(void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    return reallocarray(items, count ? 2 * count : 1, item_size);
}

#endif
