#include "regions/paths.h"

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"
#include "util/text.h"

static struct region *find_region(const struct paths *paths, const char *name, unsigned hash)
{
    struct region *region;
    for (size_t probe = 0; (region = index_find(&paths->by_name, hash, &probe));)
        if (strcmp(region->name, name) == 0)
            break;
    return region;
}

struct region *paths_find_region(const struct paths *paths, const char *name)
{
    return find_region(paths, name, text_hash(text_of(name)));
}

static bool add_to_index(struct index *index, unsigned hash, void *item)
{
    if (index_add(index, hash, item))
        return true;
    error_out_of_memory();
    return false;
}

static struct region *region_named(struct paths *paths, struct arena *arena, const char *name)
{
    struct text text = text_of(name);
    unsigned hash = text_hash(text);
    struct region *region = find_region(paths, name, hash);
    if (region || !(region = arena_allocate(arena, sizeof *region + text.length + 1)))
        return region;
    region->length = text.length;
    memcpy(region->name, name, text.length + 1);
    return add_to_index(&paths->by_name, hash, region) ? region : NULL;
}

static unsigned hash_of_step(const struct path *parent, const struct region *region)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    return (unsigned)(((uintptr_t)parent * golden + (uintptr_t)region) * golden >> 32);
}

static struct path *append(struct paths *paths, struct path *path)
{
    atomic_store_explicit(paths->end, path, memory_order_release);
    paths->end = &path->next;
    return path;
}

struct path *paths_look_up(struct paths *paths, struct arena *arena, size_t width,
                           struct path *parent, const char *name)
{
    struct region *region = region_named(paths, arena, name);
    if (!region)
        return NULL;
    unsigned hash = hash_of_step(parent, region);
    struct path *path;
    for (size_t probe = 0; (path = index_find(&paths->by_step, hash, &probe));)
        if (path->parent == parent && path->region == region)
            return path;
    path = arena_allocate(arena, paths_size(width));
    if (!path || !add_to_index(&paths->by_step, hash, path))
        return NULL;
    path->parent = parent;
    path->region = region;
    return append(paths, path);
}

struct path *paths_add_root(struct paths *paths, struct arena *arena, size_t width,
                            struct path *common, const struct call *call)
{
    struct path *path = arena_allocate(arena, paths_size(width));
    if (!path)
        return NULL;
    path->parent = common;
    path->region = common->region;
    path->call = call;
    return append(paths, path);
}

long long paths_read_folded(const struct path *path, size_t width, long long *totals)
{
    long long calls;
    do {
        calls = path->folded_calls;
        for (size_t i = 0; i < width; i++)
            totals[i] = path->totals[(size_t)calls % 2 * width + i];
    } while (calls != path->folded_calls);
    return calls;
}
