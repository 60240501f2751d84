/* Replays memory accesses through the caches and TLBs. */
#ifndef ENGINE_REPLAY_REPLAY_ACCESS_H
#define ENGINE_REPLAY_REPLAY_ACCESS_H

#include "engine/replay/replay.h"

/* One access, whose words begin at `words`, for the models among `models`. Samplers hear of it as
 * made by the instruction at `pc`. Returns the level that served it if it is plain. */
unsigned replay_access(struct replay *replay, engine_mask models, const struct access *access,
                       const uint64_t *words, uintptr_t pc);

/* Plain words, for the caches or else for the TLBs. Returns the first complex word, or `end`. May
 * read a few words past that. */
const uint64_t *replay_access_words(struct replay *replay, engine_mask model, const uint64_t *word,
                                    const uint64_t *end);

#endif
