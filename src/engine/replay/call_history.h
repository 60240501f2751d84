/* Notes the calls and returns that follow a sampler's samples, so that whoever receives one late
 * can work out its stack from the present one. It is written only while a sample is waiting. */
#ifndef ENGINE_REPLAY_CALL_HISTORY_H
#define ENGINE_REPLAY_CALL_HISTORY_H

#include "engine/translate/block_table.h"

enum { CALL_HISTORY_WORDS = 4096 };

struct call_history {
    const struct engine_sampler *sampler; /* NULL if none keeps its calls */
    const struct block_table *table;
    const struct block *block; /* that is being replayed */
    unsigned next_step, steps;
    unsigned length, latest_mark;
    uint64_t words[CALL_HISTORY_WORDS + 1]; /* as base/sample.h describes */
};

/* Replay has come to the record of a block at `pc`. */
void call_history_arrive(struct call_history *history, uintptr_t pc);

/* Once the previous branch has been closed: so many of the block's steps are to be replayed. */
static inline void call_history_open_block(struct call_history *history,
                                           const struct block_table *table,
                                           const struct block *block, unsigned steps)
{
    history->table = table;
    history->block = block;
    history->next_step = 0;
    history->steps = block->has_calls ? steps : 0;
}

void call_history_close_block(struct call_history *history);

/* Where the history of a sample at `pc` begins. Valid until a sample finds the queue empty. */
const uint64_t *call_history_mark(struct call_history *history, uintptr_t pc);

#endif
