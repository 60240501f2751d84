/* Enters blocks in the tables, and writes the code that counts them. */
#ifndef ENGINE_TALLY_H
#define ENGINE_TALLY_H

#include "engine/builder.h"
#include "engine/source.h"

/* Each returns the new block's number. The second stands for several rounds of another's steps. */
uint32_t tally_add_block(struct engine *engine, const struct source_block *source,
                         bool follows_not_taken);
uint32_t tally_add_rounds(struct engine *engine, uint32_t block, unsigned rounds,
                          bool follows_not_taken);

/* The instruction before which the flags are free, or source->count if there is none. */
unsigned tally_place(const struct source_block *source);

/* Counts the block that the builder is in. */
void tally_write(struct builder *builder, bool flags_are_free);

#endif
