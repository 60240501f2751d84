/* Replays and empties the log of translate/instrumentation.h. */
#ifndef ENGINE_REPLAY_LOG_H
#define ENGINE_REPLAY_LOG_H

#include "engine/replay/replay.h"

/* Replays what is new. */
void log_replay(struct replay *replay);

/* The rest are only for the thread that writes it. */

static inline bool log_is_full(const struct replay *replay)
{
    return *replay->log_end >= replay->raw->log + LOG_WORDS;
}

/* Empties the log, whether or not it has been replayed. */
void log_restart(struct replay *replay);

/* As counts_cut_short. */
void log_cut_short(struct replay *replay, const struct pc_map_entry *entry,
                   const uint64_t registers[MAX_REGISTERS]);

#endif
