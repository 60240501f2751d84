/* Two levels of LRU TLBs, with pages of one size. */
#ifndef MODEL_TLB_MODEL_H
#define MODEL_TLB_MODEL_H

#include "model/cache.h"

struct tlb_model {
    struct cache instructions[MODEL_TLB_LEVELS], data[MODEL_TLB_LEVELS];
};

/* The entries live in so many bytes of zeroed memory, which the caller owns. */
size_t tlb_model_size(const struct geometry *geometry);
void tlb_model_create(struct tlb_model *model, const struct geometry *geometry, void *memory);

/* The slow path of the next. */
unsigned tlb_model_search(const struct cache levels[MODEL_TLB_LEVELS], uint64_t address,
                          unsigned size);

/* How many pages of an access, of at most a page's size, are in no level. */
static inline unsigned tlb_model_walks(const struct cache levels[MODEL_TLB_LEVELS],
                                       uint64_t address, unsigned size)
{
    uint64_t page = address >> levels->line_bits;
    struct cache_place place = cache_place_of(levels, page);
    bool is_most_recent =
        *place.set == place.tag && (address + size - 1) >> levels->line_bits == page;
    return is_most_recent ? 0 : tlb_model_search(levels, address, size);
}

#endif
