/* The cache of indirect branches' targets, and the code that looks in it. Neither touches the
 * flags.
 *
 * It is indexed by the low byte of a pc, so that it takes two pages, until so many lookups have
 * missed that it is worth the memory to use two bytes. switch.S fills it. */
#ifndef ENGINE_X86_64_LOOKUP_H
#define ENGINE_X86_64_LOOKUP_H

#include "engine/x86_64/registers.h"

/* These go on to the application's pc in SCRATCH, with RCX spilled. */
void lookup_emit_jump(struct emitter *emitter);
void lookup_emit_return(struct emitter *emitter);

/* With RCX spilled. Nothing, unless the engine is timed. */
void lookup_count_own_work(struct emitter *emitter, enum engine_counter counter, int amount);

#endif
