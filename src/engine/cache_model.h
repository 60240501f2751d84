/* A hierarchy of set-associative LRU caches, on virtual addresses, with no prefetcher. */
#ifndef ENGINE_CACHE_MODEL_H
#define ENGINE_CACHE_MODEL_H

#include "engine/cache.h"
#include "engine/first_level.h"

struct cache_model {
    struct first_level first;
    struct cache further[ENGINE_CACHE_LEVELS]; /* by level; the first is unused */
    unsigned depth;                            /* how many levels are searched */
    bool is_created;
    void *memory; /* of the further levels, once a use has needed them */
    size_t memory_size;
};

/* Creates what is still missing for the machine's `cache_depth`. False if there is no memory. */
bool cache_model_prepare(struct cache_model *model, const struct engine_machine *machine);
void cache_model_destroy(struct cache_model *model);

/* Returns the level that serves an access of at most one line's size. One that straddles two lines
 * loads both, and is served by the further level. */
unsigned cache_model_access(struct cache_model *model, uint64_t address, unsigned size);

#endif
