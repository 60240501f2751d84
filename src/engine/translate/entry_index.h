/* Finds the entries of translated code by the application's pc. The back end searches the same
 * table when an indirect branch misses its cache. */
#ifndef ENGINE_TRANSLATE_ENTRY_INDEX_H
#define ENGINE_TRANSLATE_ENTRY_INDEX_H

#include "engine/placement.h"

enum { FIRST_ENTRY_SLOTS = 4096 };

struct entry_index {
    struct cpu *cpu;
    struct code_entry *slots;
    uint32_t mask, count;
    struct growing memory; /* once `first` is too small */
    alignas(64) struct code_entry first[FIRST_ENTRY_SLOTS];
};

/* From all zeros. */
void entry_index_create(struct entry_index *index, struct cpu *cpu);
void entry_index_destroy(struct entry_index *index);

void entry_index_clear(struct entry_index *index);

/* Makes room for so many more, which moves them all. False if there is no memory. */
bool entry_index_reserve(struct entry_index *index, uint32_t more);

/* The one for `pc` that has any of these `uses`, or else the empty slot where it would go. */
static inline struct code_entry *entry_index_slot(const struct entry_index *index, uintptr_t pc,
                                                  unsigned uses)
{
    for (uint32_t position = code_entry_position(pc);; position++) {
        struct code_entry *slot = &index->slots[position & index->mask];
        if (!slot->uses || (slot->pc == pc && (slot->uses & uses)))
            return slot;
    }
}

static inline struct code_entry *entry_index_find(const struct entry_index *index, uintptr_t pc,
                                                  unsigned uses)
{
    struct code_entry *slot = entry_index_slot(index, pc, uses);
    return slot->uses ? slot : NULL;
}

static inline void entry_index_prefetch(const struct entry_index *index, uintptr_t pc)
{
    __builtin_prefetch(&index->slots[code_entry_position(pc) & index->mask]);
}

/* Takes the place of one that has the same pc and any of the same uses. */
void entry_index_add(struct entry_index *index, struct code_entry entry);

#endif
