/* The ways in which people name events beyond the library's own: by any of the several names of a
 * generic event of the kernel's, and by a pattern. */
#ifndef GROUPS_EVENT_NAMES_H
#define GROUPS_EVENT_NAMES_H

#include "papillon/support/intern.h"
#include "util/pattern.h"
#include "util/text.h"

/* Without "pmu::" or "component:::". */
const char *event_names_own_part(const char *name);

struct generic_name {
    const char *name;    /* without "perf::" */
    const char *meaning; /* the same for all names of one event */
};

/* Ends in a row of zeros. An event's usual name comes before its others. */
extern const struct generic_name generic_names[];

/* Without the optional "perf_event:::" and "perf::". */
struct text generic_names_bare(const char *name);

/* The row of the event's usual name; NULL if `name` is not a generic event's. */
const struct generic_name *generic_names_usual(const char *name);

/* The names that could be counted here when it was first asked; the list is not to be freed. If it
 * is empty, `*reason` says why. */
struct strings patterns_expand(const char *pattern, const char **reason);

/* The names of the other GPUs' events that it means, which cannot be counted. */
struct strings patterns_gaps(const char *pattern);

#endif
