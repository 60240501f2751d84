/* Finds the accesses of a block that need not be logged one by one. */
#ifndef ENGINE_TRANSLATE_ACCESS_PATTERNS_H
#define ENGINE_TRANSLATE_ACCESS_PATTERNS_H

#include "engine/translate/basic_block.h"

/* Accesses that follow one another within a line's size touch at most two lines, in different sets.
 * Once both ends have been touched, the rest can only hit, and change no order. The models need not
 * see those. */
struct redundant_accesses {
    bool of[BLOCK_STEPS][MAX_MEMORY_OPERANDS];
};

void access_patterns_find_redundant(const struct basic_block *block,
                                    struct redundant_accesses *redundant);

/* Whether each address of a block that branches to itself moves by a fixed stride. */
bool access_patterns_are_strided(const struct basic_block *block);

#endif
