/* What can and cannot be counted here. Every string but a group's own is interned. */
#ifndef LIST_INVENTORY_H
#define LIST_INVENTORY_H

#include "papillon/groups/group_file.h"
#include "papillon/support/intern.h"
#include "util/json_stream.h"

struct availability {
    const char *name;
    const char *provenance; /* NULL if it cannot be counted */
    const char *reason;     /* why not */
};

enum event_kind { KIND_PRESET, KIND_USER, KIND_GENERIC, KIND_NATIVE };

struct inventory_event {
    struct availability availability;
    enum event_kind kind;
    const char *component, *unit, *description;
    const char *method; /* may be NULL */
    struct strings aliases;
};

struct inventory_group {
    const struct group *group;
    struct availability *events; /* one for each of the group's */
};

struct inventory {
    struct inventory_event *events;
    size_t event_count;
    struct inventory_group *groups;
    size_t group_count;
    struct availability *disabled_components;
    size_t disabled_count;
};

struct inventory_query {
    const char *word; /* keeps what has it in a name or a description, or as its component */
    bool with_events, with_unavailable;
};

struct inventory inventory_take(struct inventory_query query);
void inventory_free(struct inventory *inventory);

/* What `papillon list --json` writes. */
void inventory_write(const struct inventory *inventory, struct json_stream *json);

#endif
