#include "events/user_events.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "events/derived.h"
#include "events/presets.h"
#include "util/index.h"

struct entry {
    struct event event;
    struct derived derived;
    char texts[];
};

/* Entries are only ever added, so they are found by code with no lock. */
static struct {
    struct entry **events;
    _Atomic size_t count;
    struct index by_name; /* under LOCK_EVENTS */
    struct entry *_Atomic presets[PAPI_END_idx];
} table;

const struct event *user_events_by_code(int code)
{
    size_t index = (unsigned)code & PAPI_UE_AND_MASK;
    struct entry *entry = NULL;
    if (IS_USER_DEFINED(code) && index < table.count)
        entry = table.events[index];
    else if (IS_PRESET(code) && index < PAPI_END_idx)
        entry = table.presets[index];
    return entry ? &entry->event : NULL;
}

const struct event *user_events_by_name(struct text name)
{
    const struct event *event = NULL;
    if (table.count) {
        unsigned hash = text_hash(name);
        lock_take(LOCK_EVENTS);
        for (size_t probe = 0; (event = index_find(&table.by_name, hash, &probe));)
            if (text_is(name, event->name))
                break;
        lock_release(LOCK_EVENTS);
    }
    if (event)
        return event;
    const struct event *preset = presets_by_name(name);
    return preset ? user_events_by_code(preset->code) : NULL;
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *keep(char **room, const char *text, const char *otherwise)
{
    if (!text)
        return otherwise;
    const char *kept = memcpy(*room, text, size_of(text));
    *room += size_of(text);
    return kept;
}

int user_events_add(const struct user_definition *definition)
{
    const struct event *preset = presets_by_name(text_of(definition->name));
    if (user_events_by_name(text_of(definition->name)))
        return error_set(PAPI_EINVAL, "%s is defined already, and keeps its first definition",
                         definition->name);
    if (!preset && table.count == MAX_USER_EVENTS)
        return error_set(PAPI_ECOUNT, "users may define at most %d events", MAX_USER_EVENTS);
    if (!table.events && !(table.events = calloc(MAX_USER_EVENTS, sizeof(void *))))
        return error_out_of_memory();
    struct entry *entry =
        calloc(1, sizeof *entry + size_of(definition->name) +
                      size_of(definition->short_description) + size_of(definition->description) +
                      size_of(definition->note) + size_of(definition->flaw));
    if (!entry)
        return error_out_of_memory();

    struct event *event = &entry->event;
    char *room = entry->texts;
    *event = preset ? *preset
                    : (struct event){.code = PAPI_UE_MASK | (int)table.count,
                                     .name = keep(&room, definition->name, NULL),
                                     .short_description = "",
                                     .description = ""};
    event->short_description = keep(&room, definition->short_description, event->short_description);
    event->description = keep(&room, definition->description, event->description);
    event->note = keep(&room, definition->note, NULL);
    event->flaw = keep(&room, definition->flaw, NULL);
    if (definition->derived) {
        entry->derived = *definition->derived;
        event->derived = &entry->derived;
    }
    if (preset) {
        table.presets[preset->code & PAPI_PRESET_AND_MASK] = entry;
        return PAPI_OK;
    }
    lock_take(LOCK_EVENTS);
    bool is_added = index_add(&table.by_name, text_hash(text_of(event->name)), event);
    if (is_added) {
        table.events[table.count] = entry;
        table.count++;
    } else {
        free(entry);
    }
    lock_release(LOCK_EVENTS);
    return is_added ? PAPI_OK : error_out_of_memory();
}

void user_events_forget(void)
{
    for (size_t i = 0; i < table.count; i++)
        free(table.events[i]);
    for (size_t i = 0; i < PAPI_END_idx; i++) {
        free(table.presets[i]);
        table.presets[i] = NULL;
    }
    table.count = 0;
    free(table.events);
    table.events = NULL;
    index_clear(&table.by_name);
}
