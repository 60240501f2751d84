/* Gives translated code its budget (translate/budget.h), from the samplers and the counts. Only for
 * the thread itself. */
#ifndef ENGINE_REPLAY_SAMPLING_H
#define ENGINE_REPLAY_SAMPLING_H

#include "engine/replay/replay.h"

/* The block could not be paid for. True if the thread is to go on in steps. */
bool sampling_renew(struct replay *replay, uint32_t block);

/* Queues what the latest instruction has made due, if no block has followed it. */
void sampling_catch_up(struct replay *replay);

/* Has the next block that could matter ask for a budget, because the samplers have changed. */
static inline void sampling_cancel_budget(struct replay *replay)
{
    replay->raw->budget = 0;
}

#endif
