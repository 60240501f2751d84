/* Translates the instructions of a critical section so that the kernel still restarts it.
 *
 * The kernel forgets where in a section a thread was, so each instruction becomes a section of its
 * own, and is counted after it has run. Between two of them an interruption disarms the thread,
 * which the next one notices as it arms itself. */
#ifndef ENGINE_RESTARTABLE_H
#define ENGINE_RESTARTABLE_H

#include "engine/builder.h"
#include "engine/source.h"

/* Writes the block's one instruction, or only the check if that is a transfer. */
void restartable_copy(struct builder *builder, const struct source_block *source);

/* Disarms the thread if one of the engine's descriptors is armed, which aborts any section that it
 * is in. Must come before translated code is thrown away or left for good. */
void restartable_disarm(struct engine *engine);

/* True if the application has armed a section that was not known. It is then aborted. */
bool restartable_notice(struct engine *engine);

#endif
