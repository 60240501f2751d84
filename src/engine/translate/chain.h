/* A trace of fully decoded blocks, one after another, with one entry. It runs on through branches
 * that are not taken. It serves where more than instructions are counted, and for what a plan
 * leaves out. */
#ifndef ENGINE_TRANSLATE_CHAIN_H
#define ENGINE_TRANSLATE_CHAIN_H

#include "engine/translate/builder.h"

/* The most that one can need. */
enum {
    CHAIN_BLOCKS = 8,
    CHAIN_STEPS = 192,
    CHAIN_ACCESSES = CHAIN_STEPS * (MAX_MEMORY_OPERANDS + 2) + CHAIN_BLOCKS,
};

struct chain {
    const struct code_range *range;
    const struct rseq_section *section;
    bool is_step;             /* see budget.h */
    bool has_new_section;     /* so that this trace, and any other, may be wrong */
    struct basic_block block; /* its first, and then each of the rest */
};

/* Reads its first block. Returns why not even one instruction can be translated, or NULL. */
const char *chain_read(struct chain *chain, struct translator *translator, uintptr_t pc);

/* Reads the rest as it goes. */
void chain_emit(struct chain *chain, struct builder *builder);

#endif
