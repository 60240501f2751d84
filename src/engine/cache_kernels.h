/* The parts of cache_batch.c that gain from wider vectors, in one version for each width. */
#ifndef ENGINE_CACHE_KERNELS_H
#define ENGINE_CACHE_KERNELS_H

#include "engine/cache.h"
#include "engine/labels.h"

enum { BATCH = 512, WIDEST_VECTOR = 16, MOST_VECTOR_WAYS = 32 };

/* A miss of L1 is its word, with these where an address has nothing. */
#define MISS_WRITES       ((uint64_t)1 << 62)
#define MISS_ADDRESS_MASK (((uint64_t)1 << MISS_EXTENT_AT) - 1)
enum { MISS_EXTENT_AT = 56 }; /* of one that straddles two lines: its size less one, in six bits */

struct cache_kernels {
    /* As first_level_key, but it may give a key that no line has, and gives KEY_OF_NO_LINE for an
     * entry that is not within one line. Goes on to a whole number of vectors. */
    void (*make_keys)(const uint64_t *words, const uint8_t *labels, size_t count, uint32_t *keys);

    /* As cache_touch on each in turn. None may straddle, nor the cache have more than
     * MOST_VECTOR_WAYS. */
    void (*touch_lines)(const struct cache *cache, const uint64_t *misses, size_t count,
                        bool *hits);
};

extern const struct cache_kernels cache_kernels_avx2, cache_kernels_avx512;

#endif
