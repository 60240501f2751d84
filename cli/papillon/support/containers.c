#include "papillon/support/containers.h"

#include <string.h>

#include "util/array.h"

void *array_extend(void *items, size_t count, size_t item_size)
{
    if (!(items = array_grow(items, count, item_size)))
        tool_fail("out of memory");
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}

void *array_widen(void *items, size_t count, size_t wanted, size_t item_size)
{
    if (!(items = reallocarray(items, wanted, item_size)))
        tool_fail("out of memory");
    memset((char *)items + count * item_size, 0, (wanted - count) * item_size);
    return items;
}

struct ordering {
    const char *items;
    size_t item_size;
    int (*compare)(const void *, const void *);
};

static int compare_positions(const void *first, const void *second, void *context)
{
    const struct ordering *by = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    int order = by->compare(by->items + a * by->item_size, by->items + b * by->item_size);
    return order ? order : (a > b) - (a < b);
}

size_t *array_order(const void *items, size_t count, size_t item_size,
                    int (*compare)(const void *, const void *))
{
    size_t *order = tool_allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_positions,
            &(struct ordering){items, item_size, compare});
    return order;
}

static size_t member_at(const char *items, size_t offset)
{
    size_t member;
    memcpy(&member, items + offset, sizeof member);
    return member;
}

size_t *array_tree_order(const void *items, size_t count, size_t item_size, size_t parent_offset)
{
    size_t *order = tool_allocate(count, sizeof *order), next_top = 0;
    struct {
        size_t descendants, next_place;
    } *subtrees = tool_allocate(count, sizeof *subtrees);
    for (size_t i = count; i-- > 0;) {
        size_t parent = member_at(items, i * item_size + parent_offset);
        if (parent != TREE_TOP)
            subtrees[parent].descendants += 1 + subtrees[i].descendants;
    }
    for (size_t i = 0; i < count; i++) {
        size_t parent = member_at(items, i * item_size + parent_offset);
        size_t *place = parent == TREE_TOP ? &next_top : &subtrees[parent].next_place;
        order[*place] = i;
        subtrees[i].next_place = *place + 1;
        *place += 1 + subtrees[i].descendants;
    }
    free(subtrees);
    return order;
}

static unsigned hash_of(struct map_key key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    uint64_t hash = 0;
    for (size_t done = 0, left; (left = key.size - done) > 0;) {
        uint64_t word = 0;
        size_t size = left < sizeof word ? left : sizeof word;
        memcpy(&word, (const char *)key.bytes + done, size);
        hash = ((hash ^ hash >> 32) + word) * golden_ratio;
        done += size;
    }
    return (unsigned)((hash ^ hash >> 32) * golden_ratio >> 32);
}

/* Items move as the array grows, so the index holds their numbers, each plus one. */
static size_t find(const struct index *index, const char *items, struct map_key key, unsigned hash)
{
    const void *entry;
    for (size_t probe = 0; (entry = index_find(index, hash, &probe));) {
        size_t number = (uintptr_t)entry - 1;
        if (memcmp(items + number * key.item_size + key.offset, key.bytes, key.size) == 0)
            return number;
    }
    return MAP_ABSENT;
}

size_t map_find(const struct index *index, const void *items, struct map_key key)
{
    return find(index, items, key, hash_of(key));
}

void *map_item(const void *items_at, size_t item_size, size_t number)
{
    char *items;
    memcpy(&items, items_at, sizeof items);
    return items + number * item_size;
}

size_t map_add(struct index *index, void *items_at, size_t *count, struct map_key key)
{
    char *items;
    memcpy(&items, items_at, sizeof items);
    unsigned hash = hash_of(key);
    size_t number = find(index, items, key, hash);
    if (number != MAP_ABSENT)
        return number;
    items = array_extend(items, *count, key.item_size);
    memcpy(items + *count * key.item_size + key.offset, key.bytes, key.size);
    memcpy(items_at, &items, sizeof items);
    if (!index_add(index, hash, (void *)(uintptr_t)(*count + 1)))
        tool_fail("out of memory");
    return (*count)++;
}
