/* The log that translated code writes for the models and the watches.
 *
 * It is an array of words, and one of labels (labels.h). A block writes its words as it runs, and
 * their labels at its end, so the log ends at the first free label. */
#ifndef ENGINE_LOG_H
#define ENGINE_LOG_H

#include "engine/state.h"

void log_create(struct engine *engine);

/* The labels of a round of `block` in which this many steps were done. */
void log_label_block(const struct engine *engine, const struct block *block, unsigned steps_done,
                     uint8_t *labels);

/* Replays what is new. */
void log_replay(struct engine *engine);

/* The rest are only for the engine's own thread. */

/* Sets log_index, for when translated code could not. True if the log is full. */
bool log_catch_up(struct engine *engine);

/* Empties the log, whether or not it has been replayed. */
void log_restart(struct engine *engine);

/* As counts_cut_short. */
void log_cut_short(struct engine *engine, const struct point *point,
                   const uint64_t registers[REGISTERS]);

#endif
