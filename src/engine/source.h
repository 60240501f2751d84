/* Reads a block of the application's code. */
#ifndef ENGINE_SOURCE_H
#define ENGINE_SOURCE_H

#include "engine/code_map.h"
#include "engine/decode_cache.h"
#include "engine/recipe.h"
#include "engine/tables.h"

struct source_block {
    uintptr_t pc;
    unsigned count;
    unsigned most_words;         /* that it can need in the log */
    uint16_t registers, written; /* as for an instruction; the first has RSP too */
    struct instruction instructions[BLOCK_STEPS];
};

/* Reads at most `most` instructions. Returns why not even one can be translated, or NULL. */
const char *source_read(struct source_block *source, struct decode_cache *known,
                        const struct recipe *recipe, const struct code_range *range, uintptr_t pc,
                        unsigned most);

/* Makes it a block without instructions. */
void source_clear(struct source_block *source, uintptr_t pc);

static inline const struct instruction *source_last(const struct source_block *source)
{
    return &source->instructions[source->count - 1];
}

/* Whether the instruction is part of the block's body, and not the transfer that ends it. */
static inline bool source_in_body(const struct source_block *source, unsigned position)
{
    return position + 1 < source->count || source->instructions[position].flow == FLOW_NEXT;
}

#endif
