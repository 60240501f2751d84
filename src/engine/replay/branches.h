/* Takes the branches out of a log, and runs them through the predictor. */
#ifndef ENGINE_REPLAY_BRANCHES_H
#define ENGINE_REPLAY_BRANCHES_H

#include "engine/replay/replay.h"

/* Also for the second replay. Appends any other words to `sifted`. */
void branches_replay(struct replay *replay, const uint64_t *word, const uint64_t *end);

#endif
