/* A hierarchy of set-associative LRU caches, on virtual addresses, with no prefetcher. */
#ifndef ENGINE_CACHE_MODEL_H
#define ENGINE_CACHE_MODEL_H

#include "engine/cache.h"
#include "engine/first_level.h"

enum { BATCH = 1024, WIDEST_VECTOR = 16 };

/* The accesses of a batch that have missed every level so far. */
struct misses {
    size_t count;
    bool has_straddlers;
    uint64_t bits; /* that any of them has had */
    uint64_t all[BATCH];
};

struct cache_model {
    struct first_level first;
    struct cache further[ENGINE_CACHE_LEVELS]; /* by level; the first is unused */
    unsigned depth;                            /* how many levels are searched */
    bool is_created;
    void *memory; /* of the further levels, once a use has needed them */
    size_t memory_size;

    /* For cache_batch.c. A read may come from a coroutine, whose stack has no room for these. */
    alignas(64) uint32_t keys[BATCH + WIDEST_VECTOR];
    struct misses misses;
};

/* Creates what is still missing for the machine's `cache_depth`. False if there is no memory. */
bool cache_model_prepare(struct cache_model *model, const struct engine_machine *machine);
void cache_model_destroy(struct cache_model *model);

/* Returns the level that serves an access of at most one line's size. One that straddles two lines
 * loads both, and is served by the further level. */
unsigned cache_model_access(struct cache_model *model, uint64_t address, unsigned size);

#endif
