#include "libsde/store.h"

#include <stdlib.h>

#include "libsde/guard.h"

struct store *store_create(void)
{
    struct store *store = calloc(1, sizeof *store);
    if (store)
        pthread_mutex_init(&store->mutex, NULL);
    return store;
}

static void free_contents(struct store *store)
{
    for (size_t i = 0; store->buckets && i < store->bucket_count; i++) {
        for (struct element *element = store->buckets[i], *next; element; element = next) {
            next = element->next;
            free(element);
        }
    }
    free(store->buckets);
    free(store->records);
    free(store->sorted);
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    if (!store->is_lost)
        free_contents(store);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

void store_after_fork(struct store *store)
{
    if (guard_break_lock(&store->mutex))
        store->is_lost = true;
}

static const struct sde_failure *lock(const struct definition *definition, enum kind kind)
{
    if (definition->kind != kind)
        return &failures.unregistered;
    if (definition->store->is_lost)
        return &failures.lost_in_fork;
    return guard_lock(&definition->store->mutex) ? NULL : &failures.interrupted;
}

const struct sde_failure *store_open(struct sde_event *event, enum kind kind,
                                     const struct definition **definition)
{
    *definition = event_enter(event);
    if (!*definition)
        return &failures.unregistered;
    const struct sde_failure *failure = lock(*definition, kind);
    if (failure) {
        event_leave(event);
        *definition = NULL;
    }
    return failure;
}

void store_close(struct sde_event *event, const struct definition *definition)
{
    guard_unlock(&definition->store->mutex);
    event_leave(event);
}

int store_open_handle(void *handle, enum kind kind, const struct definition **definition)
{
    *definition = NULL;
    int result = event_check_handle(handle, kind);
    if (result != SDE_OK || event_is_disabled(handle))
        return result;
    const struct sde_failure *failure = store_open(handle, kind, definition);
    return failure ? refuse(SDE_EMISC, "%s %s", event_name(handle), failure->reason) : SDE_OK;
}
