/* What an event is, whether a preset, a native one or the user's, and how it is counted. */
#ifndef EVENTS_EVENT_H
#define EVENTS_EVENT_H

#include "sources/source.h"
#include "util/formula.h"

/* The longest name, without its terminator, and the most counters behind one event. */
enum { EVENT_NAME_LIMIT = PAPI_HUGE_STR_LEN - 1, MAX_TERMS = PAPI_MAX_INFO_TERMS };

struct event {
    int code;
    const char *name;
    const char *short_description, *description;
    unsigned categories; /* of a preset: PAPI_PRESET_BIT_ */
    int component;
    const struct derived *derived; /* of an event that the user defined */
    const char *note;              /* likewise; may be NULL */
    const char *flaw;              /* why it can never be counted as it is; else NULL */
};

/* An event that is worked out from others. A base that is itself derived has been replaced by its
 * own bases. */
struct derived {
    const char *kind; /* "DERIVED_ADD", and so on */
    size_t count;
    const struct event *bases[MAX_TERMS];
    struct formula formula;
};

/* How an event is counted on this machine. */
struct definition {
    size_t count;
    struct counter counters[MAX_TERMS];
    const struct formula *formula;    /* NULL if the one counter is the value */
    int64_t hertz;                    /* for the formula */
    papillon_provenance_t provenance; /* the least direct of the counters' */
    bool is_filtered; /* by the host, so that it is counted in software though there is a PMU */
};

static inline bool definition_is_ratio(const struct definition *definition)
{
    return definition->formula && definition->counters[0].is_double;
}

static inline bool definition_is_level(const struct definition *definition)
{
    bool is_level = true;
    for (size_t i = 0; i < definition->count; i++)
        is_level &= definition->counters[i].is_level;
    return is_level;
}

/* Empty unless all its counters measure the same one. */
static inline const char *definition_device(const struct definition *definition)
{
    const char *device = definition->counters[0].device;
    for (size_t i = 1; i < definition->count; i++)
        if (definition->counters[i].device != device)
            return "";
    return device ? device : "";
}

#endif
