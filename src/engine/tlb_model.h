/* Two levels of LRU TLBs, with small pages only. */
#ifndef ENGINE_TLB_MODEL_H
#define ENGINE_TLB_MODEL_H

#include "engine/cache.h"

struct tlb_model {
    struct cache instructions[ENGINE_TLB_LEVELS], data[ENGINE_TLB_LEVELS];
    void *memory; /* NULL until created */
    size_t memory_size;
};

bool tlb_model_create(struct tlb_model *model, const struct engine_machine *machine);
void tlb_model_destroy(struct tlb_model *model);

unsigned tlb_model_search(const struct cache levels[ENGINE_TLB_LEVELS], uint64_t address,
                          unsigned size);

/* How many pages of an access, of at most a page's size, are in no level. */
static inline unsigned tlb_model_walks(const struct cache levels[ENGINE_TLB_LEVELS],
                                       uint64_t address, unsigned size)
{
    struct cache_place place = cache_place_of(levels, address / ENGINE_PAGE_SIZE);
    bool is_most_recent =
        *place.set == place.tag && address % ENGINE_PAGE_SIZE + size <= ENGINE_PAGE_SIZE;
    return is_most_recent ? 0 : tlb_model_search(levels, address, size);
}

#endif
