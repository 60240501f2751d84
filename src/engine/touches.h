/* Replays memory accesses through the caches and TLBs. */
#ifndef ENGINE_TOUCHES_H
#define ENGINE_TOUCHES_H

#include "engine/state.h"

/* One access, whose words begin at `words`, for the models among `models`. Watches hear of it as
 * made by the instruction at `pc`. Returns the level that served it if it is plain. */
unsigned touches_replay_access(struct engine *engine, engine_mask models,
                               const struct access *access, const uint64_t *words, uintptr_t pc);

/* Plain accesses and LABEL_SKIP, for the caches or else for the TLBs. May read a few entries more.
 */
void touches_replay_plain(struct engine *engine, engine_mask model, const uint64_t *words,
                          const uint8_t *labels, size_t count);

#endif
