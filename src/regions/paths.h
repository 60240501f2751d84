/* The regions that one thread has begun, and its call paths: a region, inside another path or none.
 * Only that thread writes, and the report may read at any moment. */
#ifndef REGIONS_PATHS_H
#define REGIONS_PATHS_H

#include <stdbool.h>
#include <string.h>

#include "regions/arena.h"
#include "util/index.h"

struct region {
    struct call *open; /* its innermost open call */
    size_t length;
    char name[];
};

/* For a short name, a call of strcmp would cost more than the comparing. */
static inline bool paths_is_named(const struct region *region, const char *name)
{
    enum { SHORT = 12 };
    if (region->length >= SHORT)
        return strcmp(region->name, name) == 0;
    size_t same = 0;
    while (same < region->length && region->name[same] == name[same])
        same++;
    return same == region->length && !name[same];
}

struct path {
    struct path *_Atomic next; /* in the order that they were first taken, so after its parent */
    struct path *parent;
    struct region *region;
    struct path *latest_child;
    const struct call
        *call; /* if it stands for just one call of its parent, and so has no totals */
    const char *_Atomic loss;
    _Atomic long long lost_calls;

    /* The report's own. */
    long long surveyed_losses;
    long report_id;
    bool is_reported;

    /* Its folded calls. There are two sets of totals, and the count's parity tells which is whole.
     */
    _Atomic long long folded_calls;
    _Atomic long long totals[];
};

static inline size_t paths_size(size_t width)
{
    return sizeof(struct path) + 2 * width * sizeof(long long);
}

struct paths {
    struct path *_Atomic *end; /* of the list */
    struct path *latest_root;
    struct index by_name, by_step;
};

/* NULL if the thread has never begun it. */
struct region *paths_find_region(const struct paths *paths, const char *name);

struct path *paths_look_up(struct paths *paths, struct arena *arena, size_t width,
                           struct path *parent, const char *name);

struct path *paths_add_root(struct paths *paths, struct arena *arena, size_t width,
                            struct path *common, const struct call *call);

/* `parent` may be NULL. NULL, with the error recorded, if there is no memory. A loop mostly takes
 * the step that it took last.
 */
static inline struct path *paths_step(struct paths *paths, struct arena *arena, size_t width,
                                      struct path *parent, const char *name)
{
    struct path **latest = parent ? &parent->latest_child : &paths->latest_root;
    if (!*latest || !paths_is_named((*latest)->region, name))
        *latest = paths_look_up(paths, arena, width, parent, name);
    return *latest;
}

/* Gives the totals, and returns the number of calls that are in them. */
long long paths_read_folded(const struct path *path, size_t width, long long *totals);

#endif
