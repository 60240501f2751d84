/* The parts of cache_batch.c that gain from wider vectors, in one version for each width. */
#ifndef MODEL_X86_64_KERNELS_H
#define MODEL_X86_64_KERNELS_H

#include "model/access_word.h"
#include "model/cache.h"

enum { MOST_VECTOR_WAYS = 32 };

/* The bits of a word's high half that go into its key. */
#define KEYED_BITS ((uint32_t)((FETCH_MARK | WORD_ADDRESS_MASK) >> 32))

struct cache_kernels {
    /* As l1_cache_key, but it may give a key that no line has, and gives KEY_OF_NO_LINE for a
     * word that is not within one line. Goes on to a whole number of vectors, and stops after one
     * that has a complex word. */
    void (*make_keys)(const uint64_t *words, size_t count, uint32_t *keys);

    /* As cache_touch on each word up to `end`. Copies those that miss to `kept`, which is not after
     * `word`, and returns the end of that. None may straddle lines, nor the cache have more than
     * MOST_VECTOR_WAYS. */
    uint64_t *(*keep_misses)(const struct cache *cache, const uint64_t *word, const uint64_t *end,
                             uint64_t *kept);
};

extern const struct cache_kernels cache_kernels_avx2, cache_kernels_avx512;

#endif
