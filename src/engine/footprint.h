/* Finds the accesses of a block that the models need not see.
 *
 * Accesses that follow one another within 64 bytes touch at most two lines, in different sets. Once
 * both ends have been touched, the rest can only hit, and change no order. */
#ifndef ENGINE_FOOTPRINT_H
#define ENGINE_FOOTPRINT_H

#include "engine/source.h"

struct footprint {
    bool is_needless[BLOCK_STEPS][MAX_MEMORY_OPERANDS];
};

void footprint_find(const struct source_block *source, struct footprint *footprint);

#endif
