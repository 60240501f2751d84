#include "model/cache_model.h"

#include "model/access_word.h"

void cache_model_create(struct cache_model *model, const struct geometry *geometry)
{
    l1_cache_create(&model->first, geometry);
}

size_t cache_model_further_size(const struct geometry *geometry)
{
    size_t tags = TAGS_AT_ONCE;
    for (int level = 1; level < MODEL_CACHE_LEVELS; level++)
        tags += cache_tag_count(geometry->data[level]);
    return tags * sizeof(uint32_t);
}

void cache_model_add_further(struct cache_model *model, const struct geometry *geometry,
                             void *memory)
{
    uint32_t *free_tags = memory;
    for (int level = MODEL_CACHE_LEVELS - 1; level > 0; level--)
        model->further[level] = cache_create(geometry->data[level], &free_tags);
}

unsigned cache_model_access(struct cache_model *model, uint64_t address, unsigned size)
{
    bool is_hit = l1_cache_touch(&model->first, address);
    if (address % L1_LINE_SIZE + size > L1_LINE_SIZE)
        is_hit &= l1_cache_touch(&model->first, address + size - 1);
    if (is_hit)
        return 0;
    for (unsigned level = 1; level < model->depth; level++)
        if (model->further[level].tags &&
            cache_touch(&model->further[level], address & ~FETCH_MARK, size))
            return level;
    return MODEL_CACHE_LEVELS;
}

const uint64_t *cache_model_replay(struct cache_model *model, const uint64_t *word,
                                   const uint64_t *end, uint64_t served[SERVED_COUNTS])
{
    for (; word < end && !word_is_complex(*word); word++) {
        if (!word_is_plain(*word))
            continue;
        unsigned level = cache_model_access(model, word_address(*word), word_extent(*word) + 1);
        served[SERVED(word_kind(*word), 0)]--;
        served[SERVED(word_kind(*word), level)]++;
    }
    return word;
}
