/* Events by code and by name. An event, once found, stays valid until events_forget. */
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

/* How an event is counted on this machine. */
struct definition {
    size_t count;
    struct counter counters[MAX_TERMS];
    const struct formula *formula;    /* NULL if the one counter is the value */
    int64_t hertz;                    /* for the formula */
    papillon_provenance_t provenance; /* the least direct of the counters' */
};

static inline bool definition_is_level(const struct definition *definition)
{
    bool is_level = true;
    for (size_t i = 0; i < definition->count; i++)
        is_level &= definition->counters[i].is_level;
    return is_level;
}

/* These two return NULL, with the error recorded, if there is no such event. Being found does not
 * mean that it can be counted. Names ignore letter case and the blanks around them. */
const struct event *event_by_code(int code);
const struct event *event_by_name(const char *name);

int event_define(const struct event *event, struct definition *definition);

/* As event_define, but also makes sure that it can be counted so. */
int event_check(const struct event *event, struct definition *definition);

/* No other thread may be in this layer. */
void events_forget(void);

/* Only what the program itself has defined and set. Other events stay valid, and may be in use. */
void events_forget_programs_own(void);

#endif
