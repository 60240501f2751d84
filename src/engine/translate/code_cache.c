#include "engine/translate/code_cache.h"

#include <string.h>

#include "engine/system.h"
#include "engine/translate/basic_block.h"

enum { FIRST_INDEX_SIZE = 1024, ZONE_BITS = 28 };

/* The most that one trace can need. */
enum { TRACE_EXITS = 32, TRACE_ARENA_BYTES = 128 << 10 };

static const char refusal[] = "the engine was refused memory that is both writable and executable";

/* ---- Arenas ---- */

static uint8_t *map_arena(uintptr_t hint)
{
    return system_map(hint, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static struct arena *adopt_arena(struct code_cache *cache, uint8_t *start)
{
    if (!start)
        return NULL;
    cache->arenas[cache->arena_count] = arena_empty(start);
    return &cache->arenas[cache->arena_count++];
}

/* Threads try different places first, so that many of them do not all probe the same ones. */
static uintptr_t first_distance(void)
{
    return (uintptr_t)ARENA_SIZE * (1 + (unsigned)system_thread_id() % 128);
}

/* Looks only below the code: above it the heap or the stack may want to grow. */
static uint8_t *map_arena_near(struct code_cache *cache, uintptr_t pc)
{
    if (cache->crowded_zone == pc >> ZONE_BITS)
        return NULL;
    uintptr_t hint = 0;
    for (uintptr_t distance = 0; distance < arch_facts.near_distance;) {
        uint8_t *start = map_arena(hint);
        if (!start || arch_is_near(start, pc))
            return start;
        system_unmap(start, ARENA_SIZE);
        distance += distance ? (uintptr_t)3 * ARENA_SIZE : first_distance();
        hint = (pc - distance) & -(uintptr_t)ARENA_SIZE;
    }
    cache->crowded_zone = pc >> ZONE_BITS;
    return NULL;
}

static struct arena *arena_with_room(struct code_cache *cache, uintptr_t pc, bool must_be_near)
{
    for (struct arena *arena = cache->arenas; arena < cache->arenas + cache->arena_count; arena++)
        if ((uint8_t *)arena->pc_map - arena->code.next >= TRACE_ARENA_BYTES &&
            (!must_be_near || arch_is_near(arena->start, pc)))
            return arena;
    return NULL;
}

struct arena *code_cache_find_room(struct code_cache *cache, uintptr_t pc)
{
    if (cache->trace_count == MAX_TRACES || cache->exit_count + TRACE_EXITS > MAX_EXITS)
        return NULL;
    bool may_grow = cache->arena_count < MAX_ARENAS;
    struct arena *arena = arena_with_room(cache, pc, true);
    if (!arena && may_grow)
        arena = adopt_arena(cache, map_arena_near(cache, pc));
    if (!arena)
        arena = arena_with_room(cache, pc, false);
    if (!arena && may_grow)
        arena = adopt_arena(cache, map_arena(0));
    return arena;
}

const struct pc_map_entry *code_cache_entry_at(const struct code_cache *cache, uintptr_t address)
{
    const struct pc_map_entry *entry = NULL;
    for (uint32_t i = 0; !entry && i < cache->arena_count; i++)
        entry = arena_find_entry(&cache->arenas[i], address);
    return entry;
}

/* ---- The whole cache ---- */

static void empty(struct code_cache *cache)
{
    for (uint32_t i = 0; i < cache->arena_count; i++)
        cache->arenas[i] = arena_empty(cache->arenas[i].start);
    cache->index_mask = FIRST_INDEX_SIZE - 1;
    memset(cache->index, 0, FIRST_INDEX_SIZE * sizeof *cache->index);
    cache->trace_count = 0;
    cache->exit_count = EXIT_COMPUTED + 1;
    cache->changing_start = UINTPTR_MAX;
    cache->changing_end = 0;
}

const char *code_cache_unavailable(void)
{
    uint8_t *start = map_arena(0);
    if (!start)
        return refusal;
    system_unmap(start, ARENA_SIZE);
    return NULL;
}

const char *code_cache_create(struct code_cache *cache)
{
    empty(cache);
    return adopt_arena(cache, map_arena(0)) ? NULL : refusal;
}

void code_cache_destroy(struct code_cache *cache)
{
    while (cache->arena_count)
        system_unmap(cache->arenas[--cache->arena_count].start, ARENA_SIZE);
}

void code_cache_clear(struct code_cache *cache, struct cpu *cpu)
{
    for (uint32_t i = 0; i < cache->trace_count; i++)
        arch_forget_landing_pad(cpu, cache->traces[i].pc);
    cpu->exit = EXIT_COMPUTED;
    empty(cache);
}

/* ---- Traces ---- */

static uint32_t *index_slot(struct code_cache *cache, uintptr_t pc)
{
    uint32_t position = (uint32_t)(pc * 0x9e3779b97f4a7c15U >> 32);
    for (;; position++) {
        uint32_t *slot = &cache->index[position & cache->index_mask];
        if (*slot == 0 || cache->traces[*slot - 1].pc == pc)
            return slot;
    }
}

struct trace *code_cache_find(struct code_cache *cache, uintptr_t pc)
{
    uint32_t number = *index_slot(cache, pc);
    return number ? &cache->traces[number - 1] : NULL;
}

struct trace *code_cache_add(struct code_cache *cache, struct trace trace)
{
    uint32_t first_to_index = cache->trace_count;
    cache->traces[cache->trace_count++] = trace;
    if (cache->trace_count * 2 > cache->index_mask + 1) {
        cache->index_mask = cache->index_mask * 2 + 1;
        memset(cache->index, 0, (cache->index_mask + 1) * sizeof *cache->index);
        first_to_index = 0;
    }
    for (uint32_t i = first_to_index; i < cache->trace_count; i++)
        *index_slot(cache, cache->traces[i].pc) = i + 1;
    return &cache->traces[cache->trace_count - 1];
}

void code_cache_link(const struct exit *exit, const struct trace *trace)
{
    const uint8_t *entry =
        exit->kind == EXIT_BRANCH ? trace_entry(trace, exit->depth) : trace->entry;
    if (!arch_link(exit->branch, entry))
        arch_link_stub(exit->stub, entry);
}

void code_cache_note_changing(struct code_cache *cache, uintptr_t start, uintptr_t end)
{
    if (start < cache->changing_start)
        cache->changing_start = start;
    if (end > cache->changing_end)
        cache->changing_end = end;
}

void code_cache_revoke(struct code_cache *cache, uintptr_t start, size_t length)
{
    if (start >= cache->changing_end || start + length <= cache->changing_start)
        return;
    /* A trace of such code is one block. */
    const uintptr_t reach = (uintptr_t)BLOCK_STEPS * MAX_INSTRUCTION_LENGTH;
    for (struct trace *trace = cache->traces; trace < cache->traces + cache->trace_count; trace++)
        if (trace->guard.site && trace->pc + reach > start && trace->pc < start + length)
            arch_set_guard(&trace->guard, true);
}
