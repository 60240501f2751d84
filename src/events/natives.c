#include "events/natives.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "events/components.h"
#include "util/array.h"
#include "util/index.h"

enum { MAX_NATIVES = 1 << 20 };

struct entry {
    struct event event; /* first, so that an event leads back to its entry */
    struct native native;
    char name[];
};

static struct {
    struct entry **entries;
    size_t count;
    struct index by_name;
} registry;

const struct event *natives_by_code(int code)
{
    size_t index = (unsigned)code & PAPI_NATIVE_AND_MASK;
    lock_take(LOCK_EVENTS);
    const struct event *event =
        IS_NATIVE(code) && index < registry.count ? &registry.entries[index]->event : NULL;
    lock_release(LOCK_EVENTS);
    return event;
}

static bool is_named(const struct entry *entry, int component, struct text name)
{
    if (entry->event.component != component)
        return false;
    const char *own = entry->name + strlen(components[component].prefix);
    return text_is(name, own) && (!components[component].family->is_case_sensitive ||
                                  memcmp(name.start, own, name.length) == 0);
}

static struct entry *entry_named(int component, struct text name)
{
    struct entry *entry;
    for (size_t probe = 0; (entry = index_find(&registry.by_name, text_hash(name), &probe));)
        if (is_named(entry, component, name))
            break;
    return entry;
}

static struct entry *create_entry(int component, struct text name)
{
    const struct component *owner = &components[component];
    struct native native = {0};
    if (components_check_enabled(component) != PAPI_OK)
        return NULL;
    if (!owner->family) {
        error_set(PAPI_ENOEVNT, "the component %s has no events", owner->name);
        return NULL;
    }
    if (owner->family->find(owner->family, name, &native) != PAPI_OK)
        return NULL;
    name = native.usual_name ? text_of(native.usual_name) : name;
    struct entry *known = entry_named(component, name);
    if (known)
        return known;
    if (registry.count == MAX_NATIVES) {
        error_set(PAPI_ECOUNT, "more than %d native events have been named", MAX_NATIVES);
        return NULL;
    }
    struct entry **entries = array_grow(registry.entries, registry.count, sizeof(void *));
    if (entries)
        registry.entries = entries;
    size_t size = strlen(owner->prefix) + name.length + 1;
    struct entry *entry = entries ? calloc(1, sizeof *entry + size) : NULL;
    if (!entry) {
        error_out_of_memory();
        return NULL;
    }
    snprintf(entry->name, size, "%s%.*s", owner->prefix, (int)name.length, name.start);
    if (!owner->family->is_case_sensitive && text_is(text_of(entry->name), native.counter.name))
        memcpy(entry->name, native.counter.name, size); /* in its proper letter case */
    entry->native = native;
    entry->event = (struct event){
        .code = PAPI_NATIVE_MASK | (int)registry.count,
        .name = entry->name,
        .short_description = "",
        .description = native.description,
        .component = component,
        .flaw = native.flaw,
    };
    entries[registry.count++] = entry;
    return index_add(&registry.by_name, text_hash(name), entry) ? entry
                                                                : (error_out_of_memory(), NULL);
}

const struct event *natives_by_name(int component, struct text name)
{
    lock_take(LOCK_EVENTS);
    struct entry *entry = entry_named(component, name);
    if (!entry)
        entry = create_entry(component, name);
    const struct event *event = entry ? &entry->event : NULL;
    lock_release(LOCK_EVENTS);
    return event;
}

const struct native *natives_of(const struct event *event)
{
    return &((const struct entry *)event)->native;
}

struct native natives_now(const struct event *event)
{
    const struct component *owner = &components[event->component];
    struct native native;
    bool is_fresh = owner->family->has_changing_events &&
                    owner->family->find(owner->family, text_of(event->name + strlen(owner->prefix)),
                                        &native) == PAPI_OK;
    return is_fresh ? native : *natives_of(event);
}

void natives_forget(void)
{
    for (size_t i = 0; i < registry.count; i++)
        free(registry.entries[i]);
    free(registry.entries);
    index_clear(&registry.by_name);
    memset(&registry, 0, sizeof registry);
}
