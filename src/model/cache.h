/* A set-associative LRU cache of any shape: L2, L3 or a TLB. */
#ifndef MODEL_CACHE_H
#define MODEL_CACHE_H

#include "model/geometry.h"

enum { TAGS_AT_ONCE = 16 };

struct cache {
    uint32_t *tags; /* each set's, most recently used first; NULL if there is no cache */
    uint32_t sets, ways;
    uint32_t stride; /* the ways, rounded up to TAGS_AT_ONCE */
    uint8_t line_bits, set_bits;
    bool sets_are_power_of_two;
};

/* Where a line belongs, and what it is known by there. */
struct cache_place {
    uint32_t *set;
    uint32_t tag;
};

/* How many tags a cache of this shape takes. */
size_t cache_tag_count(struct cache_shape shape);

/* Takes them from `*free_tags`, which are zero, and moves that on. */
struct cache cache_create(struct cache_shape shape, uint32_t **free_tags);

/* Makes it about one part in `parts` of `whole`, which it was created as. It keeps its most recent
 * lines, unless so few ways would be left that the sets must change. */
void cache_divide(struct cache *cache, struct cache_shape whole, unsigned parts);

/* Makes the access's lines the most recent, and says whether they were all there. */
bool cache_touch(const struct cache *cache, uint64_t address, unsigned size);

/* Zero is an empty way's tag, and must not be that of the lowest addresses. */
static inline struct cache_place cache_place_of(const struct cache *cache, uint64_t line)
{
    bool is_easy = __builtin_expect(cache->sets_are_power_of_two, 1);
    uint64_t quotient = is_easy ? line >> cache->set_bits : line / cache->sets;
    uint64_t set = is_easy ? line & (cache->sets - 1) : line % cache->sets;
    return (struct cache_place){cache->tags + set * cache->stride,
                                (uint32_t)quotient ^ 0xc3a5c85cU};
}

#endif
