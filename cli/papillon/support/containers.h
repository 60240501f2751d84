/* Arrays that grow by one element at a time. */
#ifndef SUPPORT_CONTAINERS_H
#define SUPPORT_CONTAINERS_H

#include <string.h>

#include "common/tool.h"

/* Returns the array, of `count` elements, with a further one that is zeroed. */
static inline void *array_extend(void *array, size_t count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0;
    if (is_full && !(array = reallocarray(array, count ? 2 * count : 1, size)))
        tool_fail("out of memory");
    memset((char *)array + count * size, 0, size);
    return array;
}

/* Adds a zeroed element, and is a pointer to it. */
#define ARRAY_ADD(array, count)                                                                    \
    ((array) = array_extend(array, count, sizeof *(array)), &(array)[(count)++])

#endif
