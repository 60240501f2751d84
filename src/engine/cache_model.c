#include "engine/cache_model.h"

#include "engine/system.h"

static bool create_further_levels(struct cache_model *model, const struct engine_machine *machine)
{
    size_t tags = TAGS_AT_ONCE;
    for (int level = 1; level < ENGINE_CACHE_LEVELS; level++)
        tags += cache_tag_count(machine->data[level]);
    model->memory_size = tags * sizeof(uint32_t);
    model->memory = system_map(0, model->memory_size, PROT_READ | PROT_WRITE);
    if (!model->memory)
        return false;

    /* Sets are visited at random, and would each miss the TLB. */
    system_call(SYS_madvise, (uintptr_t)model->memory, model->memory_size, MADV_HUGEPAGE, 0);

    uint32_t *free_tags = model->memory;
    for (int level = ENGINE_CACHE_LEVELS - 1; level > 0; level--)
        model->further[level] = cache_create(machine->data[level], &free_tags);
    return true;
}

bool cache_model_prepare(struct cache_model *model, const struct engine_machine *machine)
{
    if (!model->is_created)
        first_level_create(&model->first, machine);
    model->is_created = true;
    return machine->cache_depth <= 1 || model->memory || create_further_levels(model, machine);
}

void cache_model_destroy(struct cache_model *model)
{
    if (model->memory)
        system_unmap(model->memory, model->memory_size);
    model->memory = NULL;
}

unsigned cache_model_access(struct cache_model *model, uint64_t address, unsigned size)
{
    bool is_hit = first_level_touch(&model->first, address);
    if (address % ENGINE_L1_LINE_SIZE + size > ENGINE_L1_LINE_SIZE)
        is_hit &= first_level_touch(&model->first, address + size - 1);
    if (is_hit)
        return 0;
    for (unsigned level = 1; level < model->depth; level++)
        if (model->further[level].tags &&
            cache_touch(&model->further[level], address & ~FETCH_MARK, size))
            return level;
    return ENGINE_CACHE_LEVELS;
}
