#include "engine/translate/code_cache.h"

#include <string.h>

#include "engine/system.h"

enum { RUNNABLE = PROT_READ | PROT_WRITE | PROT_EXEC, ZONE_BITS = 28 };

/* Arenas are small until a thread has this much code, and largest once it has that much. */
enum {
    SMALL_ARENA = 1 << 20,
    LARGEST_ARENA = 8 << 20,
    LITTLE_CODE = 256 << 10,
    MUCH_CODE = 32 << 20
};

/* The most that one trace can need. */
enum { TRACE_CODE_BYTES = 64 << 10, TRACE_MAP_BYTES = 24 << 10 };

/* An exit's number has its arena's above these, and its place, from 1, in them. */
enum { EXIT_PLACE_BITS = 18 };

_Static_assert(sizeof(struct exit) << EXIT_PLACE_BITS >= LARGEST_ARENA, "each exit has a number");

const char code_cache_refusal[] =
    "the engine was refused memory that is both writable and executable";

/* ---- Arenas ---- */

size_t code_cache_size(const struct code_cache *cache)
{
    size_t size = 0;
    for (const struct arena *arena = cache->arenas; arena < cache->arenas + cache->arena_count;
         arena++)
        size += (size_t)(arena->code.next - arena->start);
    return size;
}

static bool has_room(const struct arena *arena)
{
    return arena->exits - arena->code.next >= TRACE_CODE_BYTES &&
           (uint8_t *)arena->checkpoints - arena->map_next >= TRACE_MAP_BYTES;
}

static bool is_crowded(const struct code_cache *cache, uintptr_t pc)
{
    for (uint32_t i = 0; i < cache->crowded_count && i < CROWDED_ZONES; i++)
        if (cache->crowded_zones[i] == pc >> ZONE_BITS)
            return true;
    return false;
}

static struct arena *reserved_arena_with_room(struct code_cache *cache, uintptr_t pc)
{
    for (size_t i = 0; i < MODULE_ARENAS; i++)
        if (pc >= cache->modules[i].start && pc < cache->modules[i].end)
            return has_room(&cache->arenas[i]) ? &cache->arenas[i] : NULL;
    return NULL;
}

static struct arena *arena_with_room(struct code_cache *cache, uintptr_t pc, bool must_be_near)
{
    for (size_t i = cache->arena_count; i-- > 0;) {
        struct arena *arena = &cache->arenas[i];
        if ((i >= MODULE_ARENAS || !cache->modules[i].end) && has_room(arena) &&
            (!must_be_near || arch_is_near(arena->start, pc)))
            return arena;
    }
    return NULL;
}

static struct arena *add_arena(struct code_cache *cache, uintptr_t pc, bool must_be_near)
{
    if (cache->arena_count == MAX_ARENAS)
        return NULL;
    size_t used = code_cache_size(cache);
    size_t size = used < LITTLE_CODE ? SMALL_ARENA : used < MUCH_CODE ? HUGE_PAGE : LARGEST_ARENA;
    uint8_t *start = must_be_near ? placement_map_near(pc, size) : placement_map(size, RUNNABLE);
    if (!start)
        return NULL;
    cache->arenas[cache->arena_count] = arena_empty(start, size);
    return &cache->arenas[cache->arena_count++];
}

struct arena *code_cache_room_at_hand(struct code_cache *cache, uintptr_t pc)
{
    struct arena *arena = reserved_arena_with_room(cache, pc);
    if (arena)
        return arena;
    arena = cache->latest;
    return arena && has_room(arena) && arch_is_near(arena->start, pc) ? arena : NULL;
}

struct arena *code_cache_find_room(struct code_cache *cache, uintptr_t pc)
{
    struct arena *arena = arena_with_room(cache, pc, true);
    if (!arena && pc >= arch_facts.near_distance && !is_crowded(cache, pc)) {
        arena = add_arena(cache, pc, true);
        if (!arena)
            cache->crowded_zones[cache->crowded_count++ % CROWDED_ZONES] = pc >> ZONE_BITS;
    }
    if (!arena)
        arena = arena_with_room(cache, pc, false);
    if (!arena)
        arena = add_arena(cache, pc, false);
    return cache->latest = arena;
}

struct arena *code_cache_reserve_arena(struct code_cache *cache, unsigned number,
                                       struct module_code module)
{
    uint8_t *start = cache->arena_count == number
                         ? placement_map_apart(module.start, module.end, number, SMALL_ARENA)
                         : NULL;
    if (!start)
        return NULL;
    cache->modules[number] = module;
    cache->arenas[number] = arena_empty(start, SMALL_ARENA);
    return &cache->arenas[cache->arena_count++];
}

static const struct arena *arena_holding(const struct code_cache *cache, uintptr_t address)
{
    for (const struct arena *arena = cache->arenas; arena < cache->arenas + cache->arena_count;
         arena++)
        if (arena_holds(arena, address))
            return arena;
    return NULL;
}

bool code_cache_holds(const struct code_cache *cache, uintptr_t address)
{
    return arena_holding(cache, address);
}

/* ---- The whole cache ---- */

const char *code_cache_unavailable(void)
{
    uint8_t *start = host_map(0, SMALLEST_PAGE, RUNNABLE);
    if (!start)
        return code_cache_refusal;
    host_unmap(start, SMALLEST_PAGE);
    return NULL;
}

void code_cache_create(struct code_cache *cache, struct cpu *cpu)
{
    entry_index_create(&cache->entries, cpu);
}

void code_cache_destroy(struct code_cache *cache)
{
    entry_index_destroy(&cache->entries);
    while (cache->arena_count) {
        const struct arena *arena = &cache->arenas[--cache->arena_count];
        host_unmap(arena->start, (size_t)(arena->end - arena->start));
    }
}

void code_cache_clear(struct code_cache *cache)
{
    struct cpu *cpu = cache->entries.cpu;
    arch_reset_lookups(cpu);
    cpu->exit = EXIT_COMPUTED;
    entry_index_clear(&cache->entries);
    memset(cache->modules, 0, sizeof cache->modules);
    for (struct arena *arena = cache->arenas; arena < cache->arenas + cache->arena_count; arena++)
        *arena = arena_empty(arena->start, (size_t)(arena->end - arena->start));
}

/* ---- Exits ---- */

static enum stub_kind stub_kind_of(enum exit_kind kind)
{
    return kind == EXIT_CALL                                       ? STUB_OF_CALL
           : kind == EXIT_CODE_CHANGED || kind == EXIT_MODULE_GONE ? STUB_OF_CHECK
                                                                   : STUB_OF_BRANCH;
}

static void write_stub(const struct code_cache *cache, const struct arena *arena, struct exit *exit)
{
    size_t place = (size_t)((struct exit *)arena->map_start - exit);
    arch_write_stub(exit->stub, stub_kind_of(exit->kind),
                    (uint32_t)((size_t)(arena - cache->arenas) << EXIT_PLACE_BITS | place));
}

struct exit *code_cache_add_exit(struct code_cache *cache, struct arena *arena, uintptr_t pc,
                                 enum exit_kind kind)
{
    arena->exits -= sizeof(struct exit);
    struct exit *exit = (struct exit *)arena->exits;
    *exit = (struct exit){.pc = (int64_t)pc, .kind = kind};
    write_stub(cache, arena, exit);
    return exit;
}

struct exit *code_cache_exit(const struct code_cache *cache, uint32_t number)
{
    if (number == EXIT_COMPUTED)
        return NULL;
    return (struct exit *)cache->arenas[number >> EXIT_PLACE_BITS].map_start -
           number % (1U << EXIT_PLACE_BITS);
}

void code_cache_aim(struct exit *exit, struct branch branch)
{
    exit->branch = (uint32_t)(exit->stub - branch.site);
    arch_link(branch, arch_stub_entry(exit->stub, stub_kind_of(exit->kind)));
}

void code_cache_unlink(struct code_cache *cache, struct exit *exit)
{
    write_stub(cache, arena_holding(cache, (uintptr_t)exit), exit);
    code_cache_aim(exit, exit_branch(exit));
}

void code_cache_link(struct code_cache *cache, struct exit *exit, const uint8_t *code)
{
    for (struct arena *arena = cache->arenas; arena < cache->arenas + MODULE_ARENAS; arena++)
        if (arena_holds(arena, (uintptr_t)exit))
            arena_note_link(arena, code);
    if (!arch_link(exit_branch(exit), exit->kind == EXIT_CALL ? arch_call_entry(code) : code))
        arch_link_stub(exit->stub, code);
}

bool code_cache_find_standing(const struct code_cache *cache, uintptr_t address,
                              struct pc_map_entry *entry)
{
    const struct arena *arena = arena_holding(cache, address);
    if (!arena || address < (uintptr_t)arena->exits || address >= (uintptr_t)arena->map_start)
        return arena && arena_find_entry(arena, address, entry);
    size_t offset = (address - (uintptr_t)arena->exits) % sizeof(struct exit);
    const struct exit *exit = (const struct exit *)(address - offset);
    *entry = (struct pc_map_entry){
        .pc = exit_pc(exit), .block = NO_BLOCK, .steps_done = exit_owed(exit)};
    arch_stand_in_stub(cache->entries.cpu, stub_kind_of(exit->kind), offset, entry);
    return true;
}
