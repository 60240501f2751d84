#include "libsde/counting_set.h"

#include <stdlib.h>
#include <string.h>

#include "libsde/registry.h"
#include "libsde/store.h"
#include "util/index.h"

enum { FIRST_BUCKETS = 16 };

struct key {
    const void *bytes;
    size_t size, hash;
    uint32_t type_id;
};

int papi_sde_create_counting_set(papi_handle_t library, const char *name, void **set)
{
    if (set)
        *set = NULL;
    return registry_register(library, name, &(struct definition){.kind = KIND_COUNTING_SET}, set);
}

static bool matches(const struct element *element, const struct key *key)
{
    return element->hash == key->hash && element->type_id == key->type_id &&
           element->key_size == key->size && memcmp(element->bytes, key->bytes, key->size) == 0;
}

/* Where the element is, or would go. There must be buckets. */
static struct element **place_of(const struct store *store, const struct key *key)
{
    struct element **place = &store->buckets[key->hash & (store->bucket_count - 1)];
    while (*place && !matches(*place, key))
        place = &(*place)->next;
    return place;
}

static bool grow(struct store *store)
{
    size_t room = store->bucket_count ? 2 * store->bucket_count : FIRST_BUCKETS;
    struct element **buckets = calloc(room, sizeof(void *));
    if (!buckets)
        return false;
    for (size_t i = 0; i < store->bucket_count; i++) {
        for (struct element *element = store->buckets[i], *next; element; element = next) {
            next = element->next;
            element->next = buckets[element->hash & (room - 1)];
            buckets[element->hash & (room - 1)] = element;
        }
    }
    free(store->buckets);
    store->buckets = buckets;
    store->bucket_count = room;
    return true;
}

static int insert(struct store *store, const struct key *key, size_t size)
{
    if (store->count >= store->bucket_count && !grow(store))
        return refuse(SDE_ENOMEM, "out of memory");
    struct element **place = place_of(store, key);
    if (!*place) {
        *place = malloc(sizeof **place + size);
        if (!*place)
            return refuse(SDE_ENOMEM, "out of memory");
        **place = (struct element){
            .hash = key->hash, .size = size, .key_size = key->size, .type_id = key->type_id};
        memcpy((*place)->bytes, key->bytes, size);
        store->count++;
    }
    if ((*place)->count == UINT32_MAX)
        return refuse(SDE_EINVAL, "an element cannot be present more than %u times", UINT32_MAX);
    (*place)->count++;
    return SDE_OK;
}

static int change(void *set, size_t key_size, const void *element, uint32_t type_id, size_t size,
                  int (*apply)(struct store *store, const struct key *key, size_t size))
{
    if (!element)
        return refuse(SDE_EINVAL, "the address of the element is NULL");
    if (key_size > MAX_ITEM_SIZE)
        return refuse(SDE_EINVAL, "a key may have at most %d bytes, not %zu", MAX_ITEM_SIZE,
                      key_size);
    struct key key = {element, key_size, index_hash_bytes(element, key_size) + type_id, type_id};
    const struct definition *definition = NULL;
    int result = store_open_handle(set, KIND_COUNTING_SET, &definition);
    if (!definition)
        return result;
    result = apply(definition->store, &key, size);
    store_close(set, definition);
    return result;
}

int papi_sde_counting_set_insert(void *set, size_t size, size_t key_size, const void *element,
                                 uint32_t type_id)
{
    if (size == 0 || size > MAX_ITEM_SIZE)
        return refuse(SDE_EINVAL, "an element must have from 1 to %d bytes, not %zu", MAX_ITEM_SIZE,
                      size);
    if (key_size > size)
        return refuse(SDE_EINVAL, "an element of %zu bytes cannot have a key of %zu", size,
                      key_size);
    return change(set, key_size, element, type_id, size, insert);
}

static int remove_once(struct store *store, const struct key *key, size_t size)
{
    (void)size;
    if (!store->buckets)
        return SDE_OK;
    struct element **place = place_of(store, key), *element = *place;
    if (!element || --element->count > 0)
        return SDE_OK;
    *place = element->next;
    free(element);
    store->count--;
    return SDE_OK;
}

int papi_sde_counting_set_remove(void *set, size_t key_size, const void *element, uint32_t type_id)
{
    return change(set, key_size, element, type_id, 0, remove_once);
}

void counting_set_free_copy(cset_list_object_t *list)
{
    for (cset_list_object_t *next; list; list = next) {
        next = list->next;
        free(list->ptr);
        free(list);
    }
}

static bool prepend(cset_list_object_t **list, const struct element *element)
{
    cset_list_object_t *item = malloc(sizeof *item);
    void *bytes = item ? malloc(element->size) : NULL;
    if (!bytes) {
        free(item);
        return false;
    }
    memcpy(bytes, element->bytes, element->size);
    *item = (cset_list_object_t){element->count, element->type_id, element->size, bytes, *list};
    *list = item;
    return true;
}

static const struct sde_failure *copy_elements(const struct store *store, void **copy)
{
    cset_list_object_t *list = NULL;
    for (size_t i = 0; i < store->bucket_count; i++) {
        for (const struct element *element = store->buckets[i]; element; element = element->next) {
            if (!prepend(&list, element)) {
                counting_set_free_copy(list);
                return &failures.no_memory;
            }
        }
    }
    *copy = list;
    return NULL;
}

const struct sde_failure *counting_set_copy(struct sde_event *set, void **copy)
{
    const struct definition *definition;
    const struct sde_failure *failure = store_open(set, KIND_COUNTING_SET, &definition);
    *copy = NULL;
    if (failure)
        return failure;
    failure = copy_elements(definition->store, copy);
    store_close(set, definition);
    return failure;
}
