#include "papillon/support/pairs.h"

#include "papillon/support/containers.h"

static size_t *place_of(const struct pairs *pairs, struct pair pair)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    uint64_t hash = (pair.first * golden_ratio + pair.second) * golden_ratio;
    for (hash ^= hash >> 32;; hash++) {
        size_t *place = &pairs->places[hash & (pairs->place_count - 1)];
        if (!*place || memcmp(&pairs->all[*place - 1], &pair, sizeof pair) == 0)
            return place;
    }
}

static void grow(struct pairs *pairs)
{
    free(pairs->places);
    pairs->place_count = pairs->place_count ? 4 * pairs->place_count : 64;
    pairs->places = tool_allocate(pairs->place_count, sizeof *pairs->places);
    for (size_t i = 0; i < pairs->count; i++)
        *place_of(pairs, pairs->all[i]) = i + 1;
}

size_t pairs_find(struct pairs *pairs, uint64_t first, uint64_t second)
{
    if (2 * pairs->count >= pairs->place_count)
        grow(pairs);
    size_t *place = place_of(pairs, (struct pair){first, second});
    if (!*place) {
        *ARRAY_ADD(pairs->all, pairs->count) = (struct pair){first, second};
        *place = pairs->count;
    }
    return *place - 1;
}

void pairs_free(struct pairs *pairs)
{
    free(pairs->all);
    free(pairs->places);
    *pairs = (struct pairs){0};
}
