/* Components: the families of events as users know them, each with its defaults. */
#ifndef EVENTS_COMPONENTS_H
#define EVENTS_COMPONENTS_H

#include "sources/source.h"

/* The others follow these: the node's, which are all alike, topdown and the GPUs'. */
enum { COMPONENT_CPU, COMPONENT_SDE, COMPONENT_DEVICES, COMPONENT_UNCORE, COMPONENT_COUNT = 16 };

struct component {
    const char *name, *short_name, *description;
    const struct family *family; /* NULL if it has no events */
    const char *prefix;          /* of its events' names */
};

extern const struct component components[COMPONENT_COUNT];

struct component_defaults {
    const char *_Atomic disabled_by; /* NULL if it is not */
    _Atomic int domain, granularity; /* 0 until they are set */
    _Atomic int native_count;        /* 0 until they are counted */
};

extern struct component_defaults component_defaults[COMPONENT_COUNT];

int components_check_index(int component);
int components_check_enabled(int component);
/* That too, and that the machine has what it needs. */
int components_check_present(int component);

/* Those that PAPI_DISABLE_COMPONENTS names. */
void components_disable_listed(void);

/* Returns the index, or an error. */
int components_find(const char *name);

/* Removes "component:::" from the front of an event's name, and returns the component meant. */
int components_take_prefix(struct text *name);

int components_default_domain(int component);
int components_default_granularity(int component);

void components_reset_defaults(void);

/* That too, and has each family forget its events. */
void components_forget(void);

#endif
