#include "engine/emitter.h"

#include <string.h>

enum { LONGEST_MAPPED_COPY = 15 };

/* A byte of the map up to LONGEST_MAPPED_COPY stands for an instruction that is as long in both
 * codes. Any other is one of these, followed by a byte of how much code it comes after, and then by
 * its value. */
enum change {
    CHANGE_NOTHING = LONGEST_MAPPED_COPY + 1,
    CHANGE_STEP,  /* one instruction, of this length */
    CHANGE_COUNT, /* so many are counted */
    CHANGE_NOTES,
    CHANGE_BLOCK,
    CHANGE_PLACE, /* `steps_done` in 16 bits, and above them the pc, from the arena's start */
    CHANGES
};

static const uint8_t value_bytes[CHANGES] = {[CHANGE_STEP] = 1,
                                             [CHANGE_COUNT] = 1,
                                             [CHANGE_NOTES] = 4,
                                             [CHANGE_BLOCK] = 4,
                                             [CHANGE_PLACE] = 8};

/* ---- Reading ---- */

struct arena arena_empty(uint8_t *start, size_t size)
{
    uint8_t *map = start + size / 4 * 3;
    return (struct arena){.start = start,
                          .map_start = map,
                          .end = start + size,
                          .code = {.next = start},
                          .exits = map,
                          .map_next = map,
                          .checkpoints = (struct checkpoint *)(start + size)};
}

/* Offsets fall as addresses rise, and the last checkpoint has offset 0. */
static const struct checkpoint *checkpoint_before(const struct arena *arena, size_t offset)
{
    const struct checkpoint *low = arena->checkpoints;
    for (const struct checkpoint *high = (const struct checkpoint *)arena->end - 1; low < high;) {
        const struct checkpoint *middle = low + (high - low) / 2;
        if (middle->code <= offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static uint8_t *map_end(const struct arena *arena, const struct checkpoint *checkpoint)
{
    return checkpoint > arena->checkpoints ? arena->map_start + checkpoint[-1].map
                                           : arena->map_next;
}

static void apply(const struct arena *arena, struct pc_map_entry *entry, enum change change,
                  uint64_t value)
{
    if (change == CHANGE_STEP) {
        entry->pc += value;
        entry->steps_done++;
    } else if (change == CHANGE_COUNT) {
        entry->steps_done -= (int8_t)value;
    } else if (change == CHANGE_NOTES) {
        entry->notes = (uint32_t)value;
    } else if (change == CHANGE_BLOCK) {
        entry->block = (uint32_t)value;
    } else if (change == CHANGE_PLACE) {
        entry->pc = (value + ((uintptr_t)arena->start << 16)) >> 16;
        entry->steps_done = (int16_t)value;
    }
}

bool arena_find_entry(const struct arena *arena, uintptr_t address, struct pc_map_entry *entry)
{
    if (address < (uintptr_t)arena->start || address >= (uintptr_t)arena->code.next)
        return false;
    size_t wanted = address - (uintptr_t)arena->start;
    const struct checkpoint *checkpoint = checkpoint_before(arena, wanted);
    const uint8_t *map = arena->map_start + checkpoint->map;
    const uint8_t *end = map_end(arena, checkpoint);
    *entry = (struct pc_map_entry){.block = NO_BLOCK};
    for (size_t offset = checkpoint->code; map < end;) {
        bool is_copy = *map <= LONGEST_MAPPED_COPY;
        offset += is_copy ? map[0] : map[1];
        if (offset > wanted)
            break;
        if (is_copy) {
            apply(arena, entry, CHANGE_STEP, *map++);
            continue;
        }
        uint64_t value = 0;
        memcpy(&value, map + 2, value_bytes[*map]);
        apply(arena, entry, *map, value);
        map += 2 + value_bytes[*map];
    }
    return true;
}

/* ---- Writing ---- */

void arena_renumber_blocks(struct arena *arena, uint32_t (*renumber)(void *context, uint32_t block),
                           void *context)
{
    for (const struct checkpoint *checkpoint = arena->checkpoints;
         checkpoint < (const struct checkpoint *)arena->end; checkpoint++) {
        if (!checkpoint->has_blocks)
            continue;
        for (uint8_t *map = arena->map_start + checkpoint->map; map < map_end(arena, checkpoint);
             map += *map <= LONGEST_MAPPED_COPY ? 1 : 2 + value_bytes[*map]) {
            uint32_t block = NO_BLOCK;
            if (*map == CHANGE_BLOCK)
                memcpy(&block, map + 2, sizeof block);
            if (block != NO_BLOCK)
                memcpy(map + 2, &(uint32_t){renumber(context, block)}, sizeof block);
        }
    }
}

struct emitter emitter_start(struct cpu *cpu, struct arena *arena)
{
    *--arena->checkpoints =
        (struct checkpoint){.code = (uint32_t)(arena->code.next - arena->start),
                            .map = (uint32_t)(arena->map_next - arena->map_start)};
    arena->marked.code = arena->code.next;
    arena->marked.block = NO_BLOCK;
    arena->marked.notes = 0;
    return (struct emitter){.cpu = cpu, .arena = arena, .code = &arena->code};
}

static inline void put(struct arena *arena, enum change change, uint64_t value)
{
    uint8_t *map = arena->map_next;
    size_t written = (size_t)(arena->code.next - arena->marked.code);
    arena->marked.code = arena->code.next;
    for (; written > UINT8_MAX; written -= UINT8_MAX) {
        *map++ = CHANGE_NOTHING;
        *map++ = UINT8_MAX;
    }
    arena->map_next = map + 2 + value_bytes[change];
    map[0] = (uint8_t)change;
    map[1] = (uint8_t)written;
    memcpy(map + 2, &value, sizeof value);
}

void emitter_mark(struct emitter *emitter)
{
    struct arena *arena = emitter->arena;
    if (arena->marked.notes != emitter->now.notes)
        put(arena, CHANGE_NOTES, arena->marked.notes = emitter->now.notes);
}

void emitter_restate(struct emitter *emitter)
{
    struct arena *arena = emitter->arena;
    put(arena, CHANGE_PLACE,
        (emitter->now.pc - (uintptr_t)arena->start) << 16 | (uint16_t)emitter->now.steps_done);
    if (arena->marked.block != emitter->now.block) {
        put(arena, CHANGE_BLOCK, arena->marked.block = emitter->now.block);
        arena->checkpoints->has_blocks = true;
    }
    emitter_mark(emitter);
}

void emitter_enter(struct emitter *emitter, uint32_t block, uintptr_t pc, int steps_done)
{
    emitter->now = (struct pc_map_entry){
        .pc = pc, .steps_done = steps_done, .block = block, .registers = emitter->now.registers};
    emitter_restate(emitter);
}

void emitter_counted(struct emitter *emitter, int amount)
{
    if (emitter->now.block == NO_BLOCK) {
        emitter->now.steps_done -= amount;
        put(emitter->arena, CHANGE_COUNT, (uint64_t)amount);
    } else {
        emitter->now.counts_done++;
        emitter_mark(emitter);
    }
}

void emitter_mark_code(struct emitter *emitter)
{
    put(emitter->arena, CHANGE_NOTHING, 0);
}

void emitter_step_done(struct emitter *emitter, uintptr_t pc)
{
    struct arena *arena = emitter->arena;
    uintptr_t length = pc - emitter->now.pc;
    emitter->now.pc = pc;
    emitter->now.steps_done++;
    if (length - 1 < LONGEST_MAPPED_COPY && arena->marked.code + length == arena->code.next) {
        arena->marked.code += length;
        *arena->map_next++ = (uint8_t)length;
    } else if (length <= UINT8_MAX) {
        put(arena, CHANGE_STEP, length);
    } else {
        emitter_restate(emitter);
    }
}
