/* Finds items by hash, in constant time however many there are. Start from all zeros. The user sees
 * to locking, and compares the items that have the hash:
 *
 *     for (size_t probe = 0; (item = index_find(&index, hash, &probe));)
 */
#ifndef UTIL_INDEX_H
#define UTIL_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index {
    struct index_slot {
        void *item;
        unsigned hash;
    } * slots;
    size_t size, count;
};

/* FNV-1a, with the high half folded in so that the low bits can pick a slot. */
static inline size_t index_hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return (size_t)(hash ^ hash >> 32);
}

static inline void *index_find(const struct index *index, unsigned hash, size_t *probe)
{
    while (index->size) {
        const struct index_slot *slot = &index->slots[(hash + (*probe)++) & (index->size - 1)];
        if (!slot->item || slot->hash == hash)
            return slot->item;
    }
    return NULL;
}

/* False if there is no memory. */
bool index_add(struct index *index, unsigned hash, void *item);

/* Leaves the items to their owner. */
void index_clear(struct index *index);

#endif
