/* Arrays and maps that grow by one item at a time. They start zeroed, and end the command when
 * memory runs out. A pointer to an item is valid until the next is added. */
#ifndef SUPPORT_CONTAINERS_H
#define SUPPORT_CONTAINERS_H

#include <stddef.h>
#include <stdint.h>

#include "common/tool.h"
#include "util/index.h"

/* Adds a zeroed item, and is a pointer to it. */
#define ARRAY_ADD(items, count)                                                                    \
    ((items) = array_extend(items, count, sizeof *(items)), &(items)[(count)++])

/* Adds zeroed items until there are `wanted`, with no room to spare. It is for arrays of which
 * there are very many, and does not mix with ARRAY_ADD. */
#define ARRAY_WIDEN(items, count, wanted)                                                          \
    ((items) = array_widen(items, count, wanted, sizeof *(items)), (count) = (wanted))

/* A new array of the items' positions, sorted by `compare`. Equal items keep their order. */
size_t *array_order(const void *items, size_t count, size_t item_size,
                    int (*compare)(const void *, const void *));

#define TREE_TOP SIZE_MAX

/* The same, depth first, for items that make up trees. At `parent_offset` each has a size_t: the
 * position of its parent, which comes before it, or TREE_TOP. */
size_t *array_tree_order(const void *items, size_t count, size_t item_size, size_t parent_offset);

/* An array whose items are also found by one member, their key. They are numbered from 0, in the
 * order of their first appearance. Keys are compared as bytes, so a key has no padding, and a
 * string in it is interned. */
#define MAP_OF(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        struct index index;                                                                        \
    }

/* In these four, what follows the name of the key's member is its initialiser:
 *
 *     MAP_ITEM(frames, key, caller, address)->samples++;
 *
 * The first two add an item, zeroed but for its key, if there is none. The third gives
 * MAP_ABSENT then. */
#define MAP_NUMBER(map, member, ...)                                                               \
    map_add(&(map).index, &(map).items, &(map).count, MAP_KEY(map, member, __VA_ARGS__))
#define MAP_ITEM(map, member, ...)                                                                 \
    ((__typeof__((map).items))map_item(&(map).items, sizeof *(map).items,                          \
                                       MAP_NUMBER(map, member, __VA_ARGS__)))
#define MAP_FIND(map, member, ...)                                                                 \
    map_find(&(map).index, (map).items, MAP_KEY(map, member, __VA_ARGS__))
#define MAP_HAS(map, member, ...) (MAP_FIND(map, member, __VA_ARGS__) != MAP_ABSENT)
#define MAP_ABSENT                SIZE_MAX

/* Leaves it empty. */
#define MAP_FREE(map)                                                                              \
    (free((map).items), (map).items = NULL, (map).count = 0, index_clear(&(map).index))

/* The rest serves the macros. `items_at` is the address of the pointer to the items. */
struct map_key {
    const void *bytes;
    size_t size, offset, item_size;
};

#define MAP_KEY(map, member, ...)                                                                  \
    ((struct map_key){&(__typeof__((map).items->member)){__VA_ARGS__},                             \
                      sizeof(__typeof__((map).items->member)),                                     \
                      offsetof(__typeof__(*(map).items), member), sizeof *(map).items})

void *array_extend(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
void *array_widen(void *items, size_t count, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));
size_t map_add(struct index *index, void *items_at, size_t *count, struct map_key key);
void *map_item(const void *items_at, size_t item_size, size_t number);
size_t map_find(const struct index *index, const void *items, struct map_key key);

#endif
