#include "engine/translate/entry_index.h"

#include <string.h>

static void use_slots(struct entry_index *index, struct code_entry *slots, size_t count)
{
    index->slots = slots;
    index->mask = (uint32_t)(count - 1);
    placement_fill(slots, count * sizeof *slots);
    arch_set_entries(index->cpu, slots, index->mask);
}

void entry_index_create(struct entry_index *index, struct cpu *cpu)
{
    index->cpu = cpu;
    use_slots(index, index->first, FIRST_ENTRY_SLOTS);
}

void entry_index_destroy(struct entry_index *index)
{
    placement_free(&index->memory);
}

void entry_index_clear(struct entry_index *index)
{
    if (!index->count)
        return;
    index->count = 0;
    placement_free(&index->memory);
    memset(index->first, 0, sizeof index->first);
    use_slots(index, index->first, FIRST_ENTRY_SLOTS);
}

bool entry_index_reserve(struct entry_index *index, uint32_t more)
{
    size_t slots = (size_t)index->mask + 1;
    if (index->count + more <= slots / 8 * 5)
        return true;
    struct growing memory = {0};
    size_t wanted = 2 * slots;
    while (wanted / 8 * 5 < (size_t)index->count + more)
        wanted *= 2;
    if (wanted > UINT32_MAX / 2 || !placement_grow(&memory, 0, wanted * sizeof *index->slots))
        return false;
    const struct code_entry *old = index->slots;
    use_slots(index, memory.items, memory.size / sizeof *old);
    for (const struct code_entry *entry = old; entry < old + slots; entry++)
        if (entry->uses)
            *entry_index_slot(index, entry->pc, 0) = *entry;
    placement_free(&index->memory);
    index->memory = memory;
    return true;
}

void entry_index_add(struct entry_index *index, struct code_entry entry)
{
    struct code_entry *slot = entry_index_slot(index, entry.pc, entry.uses);
    if (slot->uses)
        arch_forget_lookup(index->cpu, entry.pc);
    else
        index->count++;
    *slot = entry;
}
