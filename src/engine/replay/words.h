/* Replays a log of words: through the caches, and then through the TLBs. */
#ifndef ENGINE_REPLAY_WORDS_H
#define ENGINE_REPLAY_WORDS_H

#include "engine/replay/replay.h"

void words_replay(struct replay *replay, const uint64_t *start, const uint64_t *end);

/* Whether the code is only marked, and that has stopped giving true misses. */
bool words_marks_mislead(const struct replay *replay);

#endif
