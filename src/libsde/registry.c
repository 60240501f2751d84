#include "libsde/registry.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "libsde/alarm.h"
#include "libsde/guard.h"
#include "libsde/store.h"
#include "util/index.h"

enum { BUCKETS = 8192, CHUNK = 1024 };

int _sde_be_verbose, _sde_debug;

static struct {
    pthread_mutex_t mutex;
    _Atomic moment clock;
    struct library *_Atomic libraries;
    _Atomic size_t count;
    struct sde_event **chunks[MAX_EVENTS / CHUNK];
    struct sde_event *_Atomic buckets[BUCKETS];
} registry = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* No lock is taken before the fork: libpapi takes its own then, in an order that cannot be known.
 */
static void after_fork_in_child(void)
{
    guard_break_lock(&registry.mutex);
    for (size_t i = 0; i < registry.count; i++) {
        struct sde_event *event = registry_at(i);
        const struct definition *definition = event->definition;
        if (event->readers)
            event->readers = 0;
        alarms_after_fork(event);
        if (definition && definition->store)
            store_after_fork(definition->store);
    }
}

__attribute__((constructor)) static void on_load(void)
{
    _sde_be_verbose = getenv("PAPI_VERBOSE") != NULL;
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

moment registry_now(void)
{
    return ++registry.clock;
}

size_t registry_count(void)
{
    return registry.count;
}

struct sde_event *registry_at(size_t index)
{
    return index < registry.count ? registry.chunks[index / CHUNK][index % CHUNK] : NULL;
}

struct sde_event *registry_find(const char *name, size_t length)
{
    struct sde_event *event = registry.buckets[index_hash_bytes(name, length) % BUCKETS];
    while (event && (event->length != length || memcmp(event_name(event), name, length) != 0))
        event = event->next_in_bucket;
    return event;
}

int registry_check_library(papi_handle_t handle)
{
    const struct library *library = handle;
    if (!library || library->magic != LIBRARY_MAGIC)
        return refuse(SDE_EINVAL, "the library's handle is not one from papi_sde_init");
    return library->is_open ? SDE_OK : refuse(SDE_EINVAL, "%s has been shut down", library->name);
}

int registry_name(papi_handle_t handle, const char *name, const char *suffix, struct name *joined)
{
    int result = registry_check_library(handle);
    if (result != SDE_OK)
        return result;
    const char *library = ((const struct library *)handle)->name;
    if (!name || !*name)
        return refuse(SDE_EINVAL, "%s gave an event no name", library);
    joined->length = strlen(library) + strlen("::") + strnlen(name, SDE_MAX_NAME) + strlen(suffix);
    if (joined->length > SDE_MAX_NAME)
        return refuse(SDE_EINVAL, "%.40s::%.40s... is longer than %d bytes", library, name,
                      SDE_MAX_NAME);
    stpcpy(stpcpy(stpcpy(stpcpy(joined->text, library), "::"), name), suffix);
    return SDE_OK;
}

struct sde_event *registry_find_registered(papi_handle_t handle, const char *name)
{
    struct name joined;
    if (registry_name(handle, name, "", &joined) != SDE_OK)
        return NULL;
    struct sde_event *event = registry_find(joined.text, joined.length);
    if (event && event->kind != KIND_NONE)
        return event;
    SDE_ERROR("%s is not registered", joined.text);
    return NULL;
}

int registry_lock(void)
{
    return guard_lock(&registry.mutex)
               ? SDE_OK
               : refuse(SDE_EMISC, "this call has interrupted another call to libsde");
}

void registry_unlock(void)
{
    guard_unlock(&registry.mutex);
}

struct library *registry_open_library(const char *name)
{
    struct library *library = registry.libraries;
    while (library && strcmp(library->name, name) != 0)
        library = library->next;
    if (!library) {
        size_t size = strlen(name) + 1;
        library = calloc(1, sizeof *library + size);
        if (!library)
            return refuse(NULL, "out of memory");
        library->magic = LIBRARY_MAGIC;
        library->next = registry.libraries;
        memcpy(library->name, name, size);
        registry.libraries = library;
    }
    if (!atomic_exchange(&library->is_open, true))
        library->is_disabled = false;
    return library;
}

int registry_intern(const char *name, size_t length, struct sde_event **found)
{
    *found = registry_find(name, length);
    if (*found)
        return SDE_OK;
    size_t index = registry.count;
    if (index == MAX_EVENTS)
        return refuse(SDE_ENOMEM, "more than %d events have been named", MAX_EVENTS);
    struct sde_event ***chunk = &registry.chunks[index / CHUNK];
    if (!*chunk)
        *chunk = calloc(CHUNK, sizeof(void *));
    struct sde_event *event = *chunk ? calloc(1, sizeof *event + sizeof SDE_PREFIX + length) : NULL;
    if (!event)
        return refuse(SDE_ENOMEM, "out of memory");

    struct sde_event *_Atomic *bucket = &registry.buckets[index_hash_bytes(name, length) % BUCKETS];
    event->magic = EVENT_MAGIC;
    event->index = index;
    event->length = length;
    event->next_in_bucket = *bucket;
    memcpy(stpcpy(event->name, SDE_PREFIX), name, length);
    (*chunk)[index % CHUNK] = event;
    registry.count++;
    *bucket = *found = event;
    return SDE_OK;
}

static bool are_equal(const struct definition *a, const struct definition *b)
{
    return a->kind == b->kind && a->mode == b->mode && a->type == b->type &&
           a->operation == b->operation && a->address == b->address && a->callback == b->callback &&
           a->record_size == b->record_size && a->compare == b->compare &&
           a->recorder == b->recorder;
}

static int publish(struct library *library, struct sde_event *event,
                   const struct definition *wanted)
{
    bool has_store = wanted->kind == KIND_RECORDER || wanted->kind == KIND_COUNTING_SET;
    struct definition *definition = malloc(sizeof *definition);
    struct store *store = definition && has_store ? store_create() : NULL;
    if (!definition || (has_store && !store)) {
        free(definition);
        return refuse(SDE_ENOMEM, "out of memory");
    }
    *definition = *wanted;
    definition->store = store;
    definition->registered = registry_now();
    event->library = library;
    event->value = 0;
    event->definition = definition;
    event->kind = definition->kind;
    return SDE_OK;
}

int registry_define(struct library *library, const struct name *name,
                    const struct definition *wanted, struct sde_event **event)
{
    int result = registry_intern(name->text, name->length, event);
    if (result != SDE_OK)
        return result;
    const struct definition *existing = (*event)->definition;
    if (!existing)
        return publish(library, *event, wanted);
    if (are_equal(existing, wanted))
        return SDE_OK;
    return refuse(wanted->kind == KIND_GROUP ? SDE_EINVAL : SDE_OK,
                  "%s is already %s, defined differently, and stays as it is", name->text,
                  kind_name(existing->kind));
}

int registry_register(papi_handle_t library, const char *name, const struct definition *wanted,
                      void **handle)
{
    struct name joined;
    struct sde_event *event;
    int result = registry_name(library, name, "", &joined);
    if (result == SDE_OK)
        result = registry_lock();
    if (result != SDE_OK)
        return result;
    result = registry_define(library, &joined, wanted, &event);
    registry_unlock();
    if (result == SDE_OK && handle)
        *handle = event;
    return result;
}

struct definition *registry_withdraw(struct sde_event *event)
{
    event->kind = KIND_NONE;
    struct definition *definition = atomic_exchange(&event->definition, NULL);
    event->removed = registry_now();
    event->description = NULL;
    return definition;
}

void registry_release(struct sde_event *event, struct definition *definition)
{
    while (event->readers > 0)
        sched_yield();
    store_destroy(definition->store);
    free(definition);
}
