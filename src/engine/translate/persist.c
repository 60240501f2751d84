#include "engine/translate/persist.h"

#include <string.h>

struct saved_block {
    struct block block;
    uint32_t number;
};

/* From then on a change to the code is noticed, since the map has it. */
bool persist_reserve(struct translator *translator, unsigned number, struct module_code module)
{
    struct code_range range;
    return instrumentation_only_counts_instructions(&translator->instrumentation) &&
           !code_map_find(&translator->map, module.start, &range) && !range.may_change &&
           range.end >= module.end && code_cache_reserve_arena(&translator->cache, number, module);
}

/* ---- Saving ---- */

/* An empty block may stand for the way out of the module's last instruction. */
static bool belongs(struct module_code module, uintptr_t pc)
{
    return pc >= module.start && pc <= module.end;
}

static uint32_t save_entries(const struct entry_index *index, const struct arena *arena,
                             struct persist_output *output)
{
    uint32_t count = 0;
    for (const struct code_entry *entry = index->slots; entry <= index->slots + index->mask;
         entry++) {
        if (arena_holds(arena, entry->code)) {
            output->write(output, entry, sizeof *entry);
            count++;
        }
    }
    return count;
}

static uint32_t save_memos(const struct rseq_state *rseq, struct module_code module,
                           struct persist_output *output)
{
    uint32_t count = 0;
    for (uint32_t number = 0; number < RSEQ_ALL_MEMOS; number++) {
        const struct rseq_memo memo = rseq_memo(rseq, number);
        if (memo.address >= module.start && memo.address < module.end) {
            output->write(output, &memo, sizeof memo);
            count++;
        }
    }
    return count;
}

static void save_blocks(const struct block_table *table, struct module_code module,
                        struct persist_output *output, struct persisted *saved)
{
    for (uint32_t number = 0; number < table->count; number++) {
        const struct saved_block block = {table->blocks[number], number};
        if (belongs(module, block.block.pc)) {
            output->write(output, &block, sizeof block);
            saved->blocks++;
        }
    }
    for (uint32_t number = 0; number < table->count; number++) {
        const struct block *block = &table->blocks[number];
        if (belongs(module, block->pc)) {
            output->write(output, &table->steps[block->first_step],
                          block->step_count * sizeof *table->steps);
            saved->steps += block->step_count;
        }
    }
}

static uint32_t save_bytes(const void *start, const uint8_t *end, struct persist_output *output)
{
    size_t size = (size_t)(end - (const uint8_t *)start);
    output->write(output, start, size);
    return (uint32_t)size;
}

bool persist_save(const struct translator *translator, unsigned number,
                  struct persist_output *output, struct persisted *saved)
{
    const struct arena *arena = &translator->cache.arenas[number];
    const struct module_code module = translator->cache.modules[number];
    size_t site_count;
    uint8_t *const *sites = arch_lookup_sites(translator->cpu, &site_count);
    if (!module.end || arena->code.is_bound || !sites)
        return false;
    *saved = (struct persisted){
        .arena = (uintptr_t)arena->start,
        .shared_return =
            arena->shared_return ? (uint32_t)(arena->shared_return - arena->start) : 0};
    saved->entries = save_entries(&translator->cache.entries, arena, output);
    saved->memos = save_memos(&translator->rseq, module, output);
    save_blocks(&translator->table, module, output, saved);
    for (size_t i = 0; i < site_count; i++) {
        if (arena_holds(arena, (uintptr_t)sites[i])) {
            output->write(output, &(uint32_t){(uint32_t)(sites[i] - arena->start)},
                          sizeof(uint32_t));
            saved->sites++;
        }
    }
    saved->checkpoint_bytes = save_bytes(arena->checkpoints, arena->end, output);
    saved->exit_bytes = save_bytes(arena->exits, arena->map_start, output);
    saved->map_bytes = save_bytes(arena->map_start, arena->map_next, output);
    saved->code_bytes = save_bytes(arena->start, arena->code.next, output);
    return true;
}

/* ---- Loading ---- */

/* The saved blocks get the numbers from `first` on. */
struct renumbering {
    const struct saved_block *blocks;
    uint32_t count, first;
};

static uint32_t renumber(void *context, uint32_t number)
{
    const struct renumbering *renumbering = context;
    uint32_t low = 0;
    for (uint32_t high = renumbering->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (renumbering->blocks[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return renumbering->first + low;
}

static const uint8_t *load_bytes(void *to, const uint8_t *bytes, size_t size)
{
    placement_fill(to, size);
    memcpy(to, bytes, size);
    return bytes + size;
}

static void load_arena(struct arena *arena, const struct persisted *saved, const uint8_t *bytes,
                       struct renumbering *renumbering)
{
    arena->checkpoints = (struct checkpoint *)(arena->end - saved->checkpoint_bytes);
    arena->exits -= saved->exit_bytes;
    arena->map_next += saved->map_bytes;
    arena->code.next += saved->code_bytes;
    arena->shared_return = saved->shared_return ? arena->start + saved->shared_return : NULL;
    bytes = load_bytes(arena->checkpoints, bytes, saved->checkpoint_bytes);
    bytes = load_bytes(arena->exits, bytes, (size_t)saved->exit_bytes + saved->map_bytes);
    load_bytes(arena->start, bytes, saved->code_bytes);

    arena_renumber_blocks(arena, renumber, renumbering);
    for (struct exit *exit = (struct exit *)arena->exits; exit < (struct exit *)arena->map_start;
         exit++) {
        exit->pc = (int64_t)(exit_pc(exit) - saved->arena + (uintptr_t)arena->start);
        if (exit->kind == EXIT_SYSTEM_CALL)
            exit->number = renumber(renumbering, exit->number);
    }
}

void persist_load(struct translator *translator, unsigned number, const struct persisted *saved,
                  const void *bytes)
{
    struct arena *arena = &translator->cache.arenas[number];
    const uintptr_t shift = (uintptr_t)arena->start - saved->arena;
    const struct code_entry *entries = bytes;
    const struct rseq_memo *memos = (const void *)(entries + saved->entries);
    const struct saved_block *blocks = (const void *)(memos + saved->memos);
    const struct step *steps = (const void *)(blocks + saved->blocks);
    const uint32_t *sites = (const void *)(steps + saved->steps);
    if (!entry_index_reserve(&translator->cache.entries, saved->entries) ||
        !block_table_reserve(&translator->table, saved->blocks, saved->steps, 0))
        return;

    load_arena(arena, saved, (const uint8_t *)(sites + saved->sites),
               &(struct renumbering){blocks, saved->blocks, translator->table.count});
    for (uint32_t i = 0; i < saved->entries; i++) {
        struct code_entry entry = entries[i];
        entry.pc += shift;
        entry.code += shift;
        entry_index_add(&translator->cache.entries, entry);
    }
    for (uint32_t i = 0; i < saved->memos; i++)
        rseq_adopt_memo(&translator->rseq, memos[i], shift);
    for (uint32_t i = 0; i < saved->blocks; steps += blocks[i++].block.step_count) {
        struct block block = blocks[i].block;
        block.pc += shift;
        block_table_add_copy(&translator->table, block, steps);
    }
    for (uint32_t i = 0; i < saved->sites; i++)
        arch_adopt_lookup_site(translator->cpu, arena->start + sites[i]);
    arch_publish_code(arena->start, arena->code.next);
    arch_publish_code(arena->exits, arena->map_start);
}
