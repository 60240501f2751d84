/* The mappings from which a thread has run code, and whether that code may be rewritten. */
#ifndef ENGINE_TRANSLATE_CODE_MAP_H
#define ENGINE_TRANSLATE_CODE_MAP_H

#include "engine/host.h"

enum { CODE_MAP_RANGES = 4096 };

/* For a host that cannot see every change to the code, and so keeps track of what was translated.
 */
struct code_watcher {
    /* Before an instruction is decoded. Returns how far the code may be read. */
    uintptr_t (*admit)(struct code_watcher *watcher, const struct code_range *range, uintptr_t pc);
    /* Before every translation is thrown away. */
    void (*note_flush)(struct code_watcher *watcher, bool forgets_map);
};

struct code_map {
    struct code_watcher *watcher; /* or NULL */
    size_t count;
    struct code_range ranges[CODE_MAP_RANGES]; /* in address order */
};

/* The reason that stands for memory in which the processor would find no code either. */
extern const char code_map_not_code[];

/* Asks the host if `pc` is not known, and remembers the answer if there is room. Returns why the
 * code cannot be read, or NULL. */
const char *code_map_find(struct code_map *map, uintptr_t pc, struct code_range *range);

static inline uintptr_t code_map_admit(const struct code_map *map, const struct code_range *range,
                                       uintptr_t pc)
{
    return map->watcher ? map->watcher->admit(map->watcher, range, pc) : range->limit;
}

static inline void code_map_note_flush(const struct code_map *map, bool forgets_map)
{
    if (map->watcher)
        map->watcher->note_flush(map->watcher, forgets_map);
}

/* Whether it knows of code between two addresses; of code there that is taken not to change; and of
 * any that may. */
bool code_map_overlaps(const struct code_map *map, uintptr_t start, uintptr_t end);
bool code_map_has_fixed(const struct code_map *map, uintptr_t start, uintptr_t end);
bool code_map_has_changing(const struct code_map *map);

/* Cuts `range` down to the part around `pc` that is all between two addresses, or all outside. */
static inline void code_map_narrow(struct code_range *range, uintptr_t pc, uintptr_t start,
                                   uintptr_t end)
{
    uintptr_t below = end <= pc ? end : start, above = start > pc ? start : end;
    if (below <= pc && below > range->start)
        range->start = below;
    if (above > pc && above < range->end)
        range->end = above;
}

/* Drops what is known of these addresses. True if they held code that was taken not to change. */
bool code_map_forget(struct code_map *map, uintptr_t start, size_t length);

/* Drops all that may change. */
void code_map_forget_changing(struct code_map *map);

/* Whether the module is still there. */
bool code_map_still_matches(struct fingerprint fingerprint);

#endif
