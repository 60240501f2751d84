/* Emits a block that branches to itself.
 *
 * Adding to a counter in memory takes longer than one iteration of a tight loop does. So the block
 * is unrolled and counted once, and each way out counts the iterations before it. */
#ifndef ENGINE_TRANSLATE_EMIT_LOOP_H
#define ENGINE_TRANSLATE_EMIT_LOOP_H

#include "engine/translate/builder.h"

/* False, having emitted nothing, if the block is no such loop. */
bool emit_loop(struct builder *builder, const struct basic_block *block);

#endif
