/* The kernel's generic events, most of which have several names. */
#ifndef GROUPS_GENERIC_NAMES_H
#define GROUPS_GENERIC_NAMES_H

#include "util/text.h"

struct generic_name {
    const char *name;    /* without "perf::" */
    const char *meaning; /* the same for all names of one event */
    bool needs_pmu;
};

/* Ends in a row of zeros. An event's usual name comes before its others. */
extern const struct generic_name generic_names[];

/* Without the optional "perf_event:::" and "perf::". */
struct text generic_names_bare(const char *name);

/* The row of the event's usual name; NULL if `name` is not a generic event's. */
const struct generic_name *generic_names_usual(const char *name);

#endif
