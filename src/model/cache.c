#include "model/cache.h"

static uint32_t stride_of(struct cache_shape shape)
{
    return (shape.ways + TAGS_AT_ONCE - 1) / TAGS_AT_ONCE * TAGS_AT_ONCE;
}

size_t cache_tag_count(struct cache_shape shape)
{
    return (size_t)shape.sets * stride_of(shape);
}

struct cache cache_create(struct cache_shape shape, uint32_t **free_tags)
{
    if (shape.sets == 0)
        return (struct cache){0};
    struct cache cache = {
        .tags = *free_tags,
        .sets = shape.sets,
        .ways = shape.ways,
        .stride = stride_of(shape),
        .line_bits = (uint8_t)__builtin_ctz(shape.line_size),
        .set_bits = (uint8_t)__builtin_ctz(shape.sets),
        .sets_are_power_of_two = (shape.sets & (shape.sets - 1)) == 0,
    };
    *free_tags += cache_tag_count(shape);
    return cache;
}

void cache_divide(struct cache *cache, struct cache_shape whole, unsigned parts)
{
    enum { FEWEST_WAYS = 4 };
    uint32_t fewer_sets = 1;
    while (whole.ways * fewer_sets / parts < FEWEST_WAYS && 2 * fewer_sets <= parts &&
           2 * fewer_sets <= whole.sets)
        fewer_sets *= 2;
    uint32_t sets = whole.sets / fewer_sets, ways = (whole.ways * fewer_sets + parts / 2) / parts;
    ways = ways ? ways : 1;
    for (uint32_t *set = cache->tags; set < cache->tags + (size_t)cache->sets * cache->stride;
         set += cache->stride)
        for (uint32_t way = sets == cache->sets ? ways : 0; way < cache->ways; way++)
            if (set[way]) /* so that untouched memory stays so */
                set[way] = 0;
    cache->sets = sets;
    cache->ways = ways;
    cache->set_bits = (uint8_t)__builtin_ctz(sets);
    cache->sets_are_power_of_two = (sets & (sets - 1)) == 0;
}

/* Moves the line to the front of its set, and says whether it was there. */
static bool touch_line(const struct cache *cache, uint64_t line)
{
    struct cache_place place = cache_place_of(cache, line);
    uint32_t moving = place.tag;
    for (uint32_t way = 0; way < cache->ways; way++) {
        uint32_t found = place.set[way];
        place.set[way] = moving;
        if (found == place.tag)
            return true;
        moving = found;
    }
    return false;
}

bool cache_touch(const struct cache *cache, uint64_t address, unsigned size)
{
    uint64_t line = address >> cache->line_bits;
    uint64_t last_line = (address + size - 1) >> cache->line_bits;
    bool hit = touch_line(cache, line);
    return last_line == line ? hit : touch_line(cache, last_line) && hit;
}
