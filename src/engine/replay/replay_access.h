/* Replays the accesses that are not plain, through the caches or else the TLBs. */
#ifndef ENGINE_REPLAY_REPLAY_ACCESS_H
#define ENGINE_REPLAY_REPLAY_ACCESS_H

#include "engine/replay/replay.h"

/* One that is wide or has lanes, whose words begin at `words`. */
void replay_access(struct replay *replay, engine_mask model, const struct access *access,
                   const uint64_t *words);

/* A string's whole addresses, from its words: for each operand, the one before and the one after.
 * The second function replays those, for a caller that has moved them on. */
void replay_access_pointers(const struct access *access, const uint64_t *words,
                            uint64_t pointers[2 * STRING_OPERANDS]);
void replay_access_string(struct replay *replay, engine_mask model, const struct access *access,
                          const uint64_t pointers[2 * STRING_OPERANDS]);

#endif
