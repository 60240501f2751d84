/* A hierarchy of set-associative LRU caches, on virtual addresses, with no prefetcher. */
#ifndef MODEL_CACHE_MODEL_H
#define MODEL_CACHE_MODEL_H

#include "model/cache.h"
#include "model/l1_cache.h"

enum { BATCH = 1024, WIDEST_VECTOR = 16 };

/* The accesses of a batch that have missed every level so far. */
struct misses {
    size_t count;
    bool has_straddlers;
    uint64_t bits; /* that any of them has had */
    uint64_t all[BATCH];
};

/* Starts as all zeros. */
struct cache_model {
    struct l1_cache first;
    struct cache further[MODEL_CACHE_LEVELS]; /* by level; the first is unused */
    unsigned depth;                           /* how many levels are searched; the user sets it */

    /* Room for a replayer that takes a batch at a time, whose caller's stack may be small. */
    alignas(64) uint32_t keys[BATCH + WIDEST_VECTOR];
    struct misses misses;
};

/* Creates L1 alone. */
void cache_model_create(struct cache_model *model, const struct geometry *geometry);

/* The other levels live in so many bytes of zeroed memory, aligned to a page, which the caller
 * owns. */
size_t cache_model_further_size(const struct geometry *geometry);
void cache_model_add_further(struct cache_model *model, const struct geometry *geometry,
                             void *memory);

/* Returns the level that serves an access. One that straddles two lines loads both, and is served
 * by the further level. */
unsigned cache_model_access(struct cache_model *model, uint64_t address, unsigned size);

/* Runs words (access_word.h) through the caches. `served` has counted each as a hit in L1 already,
 * and a miss is moved to the level that served it. Returns the first complex word, or `end`; up to
 * WIDEST_VECTOR words past that may be read. */
typedef const uint64_t *cache_replayer(struct cache_model *model, const uint64_t *word,
                                       const uint64_t *end, uint64_t served[SERVED_COUNTS]);

/* The one that runs on any processor. */
cache_replayer cache_model_replay;

#endif
