#include "engine/tlb_model.h"

#include "engine/system.h"

bool tlb_model_create(struct tlb_model *model, const struct engine_machine *machine)
{
    size_t entries = 0;
    for (int level = 0; level < ENGINE_TLB_LEVELS; level++)
        entries += cache_tag_count(machine->instruction_tlbs[level]) +
                   cache_tag_count(machine->data_tlbs[level]);
    model->memory_size = entries * sizeof(uint32_t);
    model->memory = system_map(0, model->memory_size, PROT_READ | PROT_WRITE);
    if (!model->memory)
        return false;

    uint32_t *free_entries = model->memory;
    for (int level = 0; level < ENGINE_TLB_LEVELS; level++) {
        model->instructions[level] = cache_create(machine->instruction_tlbs[level], &free_entries);
        model->data[level] = cache_create(machine->data_tlbs[level], &free_entries);
    }
    if (machine->last_tlb_is_shared)
        model->instructions[ENGINE_TLB_LEVELS - 1] = model->data[ENGINE_TLB_LEVELS - 1];
    return true;
}

void tlb_model_destroy(struct tlb_model *model)
{
    if (model->memory)
        system_unmap(model->memory, model->memory_size);
    model->memory = NULL;
}

static bool needs_walk(const struct cache levels[ENGINE_TLB_LEVELS], uint64_t address)
{
    for (int level = 0; level < ENGINE_TLB_LEVELS; level++)
        if (levels[level].tags && cache_touch(&levels[level], address, 1))
            return false;
    return true;
}

unsigned tlb_model_search(const struct cache levels[ENGINE_TLB_LEVELS], uint64_t address,
                          unsigned size)
{
    uint64_t last = address + size - 1;
    unsigned walks = needs_walk(levels, address);
    if (last / ENGINE_PAGE_SIZE != address / ENGINE_PAGE_SIZE)
        walks += needs_walk(levels, last);
    return walks;
}
