/* The log that translated code writes for the models and the watches: either records (records.h),
 * or a word for each access (log_word.h).
 *
 * A block writes its words as it runs, and moves LOG_POINTER past them at its end. `log_next`
 * follows that at every check for room, and whenever the thread leaves translated code. */
#ifndef ENGINE_LOG_H
#define ENGINE_LOG_H

#include "engine/state.h"

/* Replays what is new. */
void log_replay(struct engine *engine);

/* The rest are only for the engine's own thread. */

static inline bool log_is_full(const struct engine *engine)
{
    return engine->log_next >= engine->log + LOG_WORDS;
}

/* Empties the log, whether or not it has been replayed. */
void log_restart(struct engine *engine);

/* As counts_cut_short. */
void log_cut_short(struct engine *engine, const struct point *point,
                   const uint64_t registers[REGISTERS]);

#endif
