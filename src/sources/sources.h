/* Lists the sources, and decides which of them serves an event. */
#ifndef SOURCES_SOURCES_H
#define SOURCES_SOURCES_H

#include "sources/source.h"

extern const struct source *const sources[SOURCE_COUNT];

static inline const struct source_traits *sources_traits(const struct counter *counter)
{
    return &sources[counter->source]->traits;
}

static inline enum scope sources_scope(const struct counter *counter)
{
    enum scope usual = sources_traits(counter)->scope;
    return counter->scope > usual ? counter->scope : usual;
}

/* Says how a preset would be counted; only sources_add shows that it can be. With `avoids_pmu` it
 * is as if there were none, for a preset that is counted beside one that `is_filtered`. */
int sources_find_preset(int preset, const char *name, bool avoids_pmu, struct counter *counter);

/* Whether the PMU is in use and has a definition of its own, be it filtered or not. */
bool sources_pmu_defines(int preset);

/* The same for a native event, whose own counter it takes. Software stands in for a generic event
 * as for its preset. Any other fails if the host filters it, or if the PMU is to be avoided. */
int sources_find_native(struct counter *counter, bool avoids_pmu);

/* The preset that software would count for a native event's own counter; 0 if there is none. */
int sources_equivalent_preset(const struct counter *native);

/* Where a counter has been put, and on what terms. */
struct placement {
    enum source_id source;
    enum wake wake;
    unsigned flags; /* PAPILLON_, which hold for every reading */
};

/* Adds `counter` to the group of its source, or of another that gives the same number if the first
 * is forbidden or cannot reach the target. */
int sources_add(struct group *groups[SOURCE_COUNT], const struct counter *counter,
                const struct target *target, int64_t threshold, struct placement *placement);

/* Closes each group that there is, and leaves NULL in its place. */
void sources_close(struct group *groups[SOURCE_COUNT]);

/* Tells the user, once in the process's life, if `counter` is software standing in for hardware. */
void sources_announce(const struct counter *counter);

/* Makes the next call probe the machine again. */
void sources_forget(void);

#endif
