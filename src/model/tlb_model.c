#include "model/tlb_model.h"

size_t tlb_model_size(const struct geometry *geometry)
{
    size_t entries = 0;
    for (int level = 0; level < MODEL_TLB_LEVELS; level++)
        entries += cache_tag_count(geometry->instruction_tlbs[level]) +
                   cache_tag_count(geometry->data_tlbs[level]);
    return entries * sizeof(uint32_t);
}

void tlb_model_create(struct tlb_model *model, const struct geometry *geometry, void *memory)
{
    uint32_t *free_entries = memory;
    for (int level = 0; level < MODEL_TLB_LEVELS; level++) {
        model->instructions[level] = cache_create(geometry->instruction_tlbs[level], &free_entries);
        model->data[level] = cache_create(geometry->data_tlbs[level], &free_entries);
    }
    if (geometry->last_tlb_is_shared)
        model->instructions[MODEL_TLB_LEVELS - 1] = model->data[MODEL_TLB_LEVELS - 1];
}

static bool needs_walk(const struct cache levels[MODEL_TLB_LEVELS], uint64_t address)
{
    for (int level = 0; level < MODEL_TLB_LEVELS; level++)
        if (levels[level].tags && cache_touch(&levels[level], address, 1))
            return false;
    return true;
}

unsigned tlb_model_search(const struct cache levels[MODEL_TLB_LEVELS], uint64_t address,
                          unsigned size)
{
    uint64_t last = address + size - 1;
    unsigned walks = needs_walk(levels, address);
    if (last >> levels->line_bits != address >> levels->line_bits)
        walks += needs_walk(levels, last);
    return walks;
}
