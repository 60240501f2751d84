#include "engine/code_cache.h"

#include <string.h>

#include "engine/counts.h"
#include "engine/restartable.h"
#include "engine/switch.h"
#include "engine/system.h"

enum { FIRST_INDEX_SIZE = 1024, ZONE_BITS = 28 };

/* An arena this close to some code can address all but the largest modules' data relative to RIP.
 */
static const uintptr_t near_distance = 1 << 30;

static const char refusal[] = "the engine was refused memory that is both writable and executable";

static _Atomic uint64_t code_generation;

static void empty_arena(struct arena *arena, uint8_t *start)
{
    *arena = (struct arena){start, {start}, (struct point *)(start + ARENA_SIZE)};
}

static uint8_t *map_arena(uintptr_t hint)
{
    return system_map(hint, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static struct arena *adopt_arena(struct engine *engine, uint8_t *start)
{
    if (!start)
        return NULL;
    struct arena *arena = &engine->arenas[engine->arena_count++];
    empty_arena(arena, start);
    return arena;
}

/* Code in the lowest gigabyte needs no near arena, since an absolute address can stand in. */
static bool is_near(const uint8_t *start, uintptr_t pc)
{
    uintptr_t address = (uintptr_t)start;
    return pc < near_distance || (address > pc ? address - pc : pc - address) < near_distance;
}

/* Looks only below the code: above it the heap or the stack may want to grow. */
static uint8_t *map_arena_near(struct engine *engine, uintptr_t pc)
{
    if (engine->crowded_zone == pc >> ZONE_BITS)
        return NULL;
    uintptr_t hint = 0;
    for (uintptr_t distance = 0; distance < near_distance;) {
        uint8_t *start = map_arena(hint);
        if (!start || is_near(start, pc))
            return start;
        system_unmap(start, ARENA_SIZE);
        /* Threads try different places first, so that many of them do not all probe the same ones.
         */
        distance += (uintptr_t)ARENA_SIZE * (distance ? 3 : 1 + (unsigned)engine->thread_id % 128);
        hint = (pc - distance) & -(uintptr_t)ARENA_SIZE;
    }
    engine->crowded_zone = pc >> ZONE_BITS;
    return NULL;
}

static struct arena *arena_with_room(struct engine *engine, uintptr_t pc, bool must_be_near)
{
    for (struct arena *arena = engine->arenas; arena < engine->arenas + engine->arena_count;
         arena++)
        if ((uint8_t *)arena->points - arena->code.next >= TRACE_ARENA_BYTES &&
            (!must_be_near || is_near(arena->start, pc)))
            return arena;
    return NULL;
}

static struct arena *find_arena(struct engine *engine, uintptr_t pc)
{
    bool may_grow = engine->arena_count < MAX_ARENAS;
    struct arena *arena = arena_with_room(engine, pc, true);
    if (!arena && may_grow)
        arena = adopt_arena(engine, map_arena_near(engine, pc));
    if (!arena)
        arena = arena_with_room(engine, pc, false);
    if (!arena && may_grow)
        arena = adopt_arena(engine, map_arena(0));
    return arena;
}

static bool tables_have_room(const struct engine *engine)
{
    return engine->trace_count < MAX_TRACES &&
           engine->block_count + TRACE_BLOCK_ROOM <= MAX_BLOCKS &&
           engine->exit_count + TRACE_EXITS <= MAX_EXITS &&
           engine->code_marks.count + 2 * TRACE_STEPS <= MAX_MARKED_PAGES &&
           engine->step_count + TRACE_STEPS <= MAX_STEPS &&
           engine->access_count + TRACE_ACCESSES <= MAX_ACCESSES;
}

struct arena *code_cache_make_room(struct engine *engine, uintptr_t pc)
{
    struct arena *arena = tables_have_room(engine) ? find_arena(engine, pc) : NULL;
    if (arena)
        return arena;
    code_cache_flush(engine);
    return find_arena(engine, pc);
}

const char *code_cache_unavailable(void)
{
    uint8_t *start = map_arena(0);
    if (!start)
        return refusal;
    system_unmap(start, ARENA_SIZE);
    return NULL;
}

const char *code_cache_create(struct engine *engine)
{
    if (!adopt_arena(engine, map_arena(0)))
        return refusal;
    for (size_t i = 0; i < LOOKUP_ENTRIES; i++)
        engine->lookup[i] = engine_lookup_miss;
    engine->code_generation = code_generation;
    code_cache_flush(engine);
    return NULL;
}

void code_cache_destroy(struct engine *engine)
{
    while (engine->arena_count)
        system_unmap(engine->arenas[--engine->arena_count].start, ARENA_SIZE);
}

void code_cache_flush(struct engine *engine)
{
    counts_settle(engine);
    restartable_disarm(engine);
    code_marks_clear(&engine->code_marks);
    for (uint32_t i = 0; i < engine->trace_count; i++)
        engine->lookup[(uint16_t)engine->traces[i].pc] = engine_lookup_miss;
    for (uint32_t i = 0; i < engine->arena_count; i++)
        empty_arena(&engine->arenas[i], engine->arenas[i].start);
    engine->index_mask = FIRST_INDEX_SIZE - 1;
    memset(engine->index, 0, FIRST_INDEX_SIZE * sizeof *engine->index);
    engine->trace_count = engine->block_count = engine->step_count = engine->access_count = 0;
    engine->exit_count = EXIT_COMPUTED + 1;
    engine->exit = EXIT_COMPUTED;
    engine->rewrites = 0;
    engine->changing_start = UINTPTR_MAX;
    engine->changing_end = 0;
    engine->has_loose_code = engine->has_unguarded_modules = false;
}

void code_cache_forget(struct engine *engine)
{
    code_cache_flush(engine);
    engine->code_map.count = engine->sections.count = engine->sections.last_armed = 0;
}

void code_cache_revoke(struct engine *engine, uintptr_t start, size_t length)
{
    if (start >= engine->changing_end || start + length <= engine->changing_start)
        return;
    /* A trace of such code is one block. */
    const uintptr_t reach = (uintptr_t)BLOCK_STEPS * MAX_INSTRUCTION_LENGTH;
    for (struct trace *trace = engine->traces; trace < engine->traces + engine->trace_count;
         trace++)
        if (trace->permit && trace->pc + reach > start && trace->pc < start + length)
            *trace->permit = 0;
}

void code_cache_distrust(struct engine *engine, uint64_t unloads)
{
    if (engine->loader_generation != unloads || engine->has_loose_code)
        code_cache_forget(engine);
    engine->loader_generation = unloads;
    code_cache_revoke(engine, 0, UINTPTR_MAX);
    code_map_forget_changing(&engine->code_map);
}

void code_cache_announce_change(void)
{
    code_generation++;
}

void code_cache_flush_if_changed(struct engine *engine)
{
    uint64_t now = code_generation;
    if (engine->code_generation == now &&
        !(engine->has_unguarded_modules && modules_have_other_users()))
        return;
    engine->code_generation = now;
    code_cache_forget(engine);
}

static uint32_t *index_slot(struct engine *engine, uintptr_t pc)
{
    uint32_t position = (uint32_t)(pc * 0x9e3779b97f4a7c15U >> 32);
    for (;; position++) {
        uint32_t *slot = &engine->index[position & engine->index_mask];
        if (*slot == 0 || engine->traces[*slot - 1].pc == pc)
            return slot;
    }
}

struct trace *code_cache_find(struct engine *engine, uintptr_t pc)
{
    uint32_t number = *index_slot(engine, pc);
    return number ? &engine->traces[number - 1] : NULL;
}

struct trace *code_cache_add(struct engine *engine, struct trace trace)
{
    uint32_t first_to_index = engine->trace_count;
    engine->traces[engine->trace_count++] = trace;
    if (engine->trace_count * 2 > engine->index_mask + 1) {
        engine->index_mask = engine->index_mask * 2 + 1;
        memset(engine->index, 0, (engine->index_mask + 1) * sizeof *engine->index);
        first_to_index = 0;
    }
    for (uint32_t i = first_to_index; i < engine->trace_count; i++)
        *index_slot(engine, engine->traces[i].pc) = i + 1;
    return &engine->traces[engine->trace_count - 1];
}

static const struct point *point_in(const struct arena *arena, uint32_t offset)
{
    /* Offsets fall as addresses rise, and the last point has offset 0. */
    const struct point *low = arena->points;
    const struct point *high = (const struct point *)(arena->start + ARENA_SIZE) - 1;
    while (low < high) {
        const struct point *middle = low + (high - low) / 2;
        if (middle->offset <= offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct point *code_cache_point_at(const struct engine *engine, uintptr_t address)
{
    for (const struct arena *arena = engine->arenas; arena < engine->arenas + engine->arena_count;
         arena++)
        if (address >= (uintptr_t)arena->start && address < (uintptr_t)arena->code.next)
            return point_in(arena, (uint32_t)(address - (uintptr_t)arena->start));
    return NULL;
}
