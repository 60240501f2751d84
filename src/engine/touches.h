/* Replays memory accesses through the caches and TLBs. */
#ifndef ENGINE_TOUCHES_H
#define ENGINE_TOUCHES_H

#include "engine/state.h"

/* One access, whose words begin at `words`, for the models among `models`. Watches hear of it as
 * made by the instruction at `pc`. Returns the level that served it if it is plain. */
unsigned touches_replay_access(struct engine *engine, engine_mask models,
                               const struct access *access, const uint64_t *words, uintptr_t pc);

/* For the caches, or else for the TLBs. Returns the first complex word, or `end`. May read a few
 * words past that. */
const uint64_t *touches_replay_plain(struct engine *engine, engine_mask model, const uint64_t *word,
                                     const uint64_t *end);

#endif
