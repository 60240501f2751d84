/* The parts of cache_batch.c that gain from wider vectors, in one version for each width. */
#ifndef ENGINE_CACHE_KERNELS_H
#define ENGINE_CACHE_KERNELS_H

#include "engine/cache.h"
#include "engine/labels.h"

enum { BATCH = 512, WIDEST_VECTOR = 16, MOST_VECTOR_WAYS = 32 };

struct cache_kernels {
    /* As first_level_key, without its last step, and KEY_OF_NO_LINE for an entry that is not within
     * one line. Goes on to a whole number of vectors. */
    void (*make_keys)(const uint64_t *words, const uint8_t *labels, size_t count, uint32_t *keys);

    /* As cache_touch on each line in turn, for a cache of at most MOST_VECTOR_WAYS. */
    void (*touch_lines)(const struct cache *cache, const uint64_t *lines, size_t count, bool *hits);
};

extern const struct cache_kernels cache_kernels_avx2, cache_kernels_avx512;

#endif
