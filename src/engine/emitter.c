#include "engine/emitter.h"

#include <stddef.h>

static const struct pc_map_entry *end_of_map(const struct arena *arena)
{
    return (const struct pc_map_entry *)(arena->start + ARENA_SIZE);
}

const struct pc_map_entry *arena_find_entry(const struct arena *arena, uintptr_t address)
{
    if (address < (uintptr_t)arena->start || address >= (uintptr_t)arena->code.next)
        return NULL;
    /* Offsets fall as addresses rise, and the last entry has offset 0. */
    uintptr_t offset = address - (uintptr_t)arena->start;
    const struct pc_map_entry *low = arena->pc_map, *high = end_of_map(arena) - 1;
    while (low < high) {
        const struct pc_map_entry *middle = low + (high - low) / 2;
        if ((uintptr_t)middle->offset <= offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void emitter_mark(struct emitter *emitter)
{
    struct arena *arena = emitter->arena;
    emitter->now.offset = (uint32_t)(emitter->code->next - arena->start);
    if (arena->pc_map == end_of_map(arena) || arena->pc_map->offset != emitter->now.offset)
        arena->pc_map--;
    *arena->pc_map = emitter->now;
}

void emitter_enter(struct emitter *emitter, uint32_t block, uintptr_t pc, unsigned steps_done)
{
    emitter->now = (struct pc_map_entry){
        .pc = pc, .steps_done = steps_done, .block = block, .registers = emitter->now.registers};
    emitter_mark(emitter);
}

void emitter_step_done(struct emitter *emitter, uintptr_t pc)
{
    emitter->now.pc = pc;
    emitter->now.steps_done++;
    emitter_mark(emitter);
}
