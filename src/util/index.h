/* Finds items by hash, in constant time however many there are. Start from all zeros. The user sees
 * to locking, and compares the items that have the hash:
 *
 *     for (size_t probe = 0; (item = index_find(&index, hash, &probe));)
 */
#ifndef UTIL_INDEX_H
#define UTIL_INDEX_H

#include <stdbool.h>
#include <stddef.h>

struct index {
    struct index_slot {
        void *item;
        unsigned hash;
    } * slots;
    size_t size, count;
};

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
