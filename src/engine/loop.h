/* Translates a block that branches to itself.
 *
 * Adding to a counter in memory takes longer than one round of a tight loop does. So the block is
 * written several times over and counted once, and each way out counts the rounds before it. */
#ifndef ENGINE_LOOP_H
#define ENGINE_LOOP_H

#include "engine/builder.h"
#include "engine/source.h"

/* False, having written nothing, if the block is no such loop. */
bool loop_write(struct builder *builder, const struct source_block *source);

#endif
