/* Replays a log of records. Replay then knows the instruction behind each event, which gives the
 * predictor its branches and samples their addresses. */
#ifndef ENGINE_REPLAY_RECORDS_H
#define ENGINE_REPLAY_RECORDS_H

#include "engine/replay/replay.h"

void records_replay(struct replay *replay, const uint64_t *record, const uint64_t *end);

/* Takes the latest branch to have been taken, since no record says otherwise. */
void records_close_branch(struct replay *replay);

#endif
