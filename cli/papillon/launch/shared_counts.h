/* The command's side of the board: making one, and judging what the agents have posted. */
#ifndef LAUNCH_SHARED_COUNTS_H
#define LAUNCH_SHARED_COUNTS_H

#include <jansson.h>

#include "papillon/launch/launch.h"

/* For the agent with this file name. There is one at a time. */
struct board *boards_create(const char *agent, const char *const *events, int event_count,
                            bool is_multiplexed, int threshold);
void boards_destroy(struct board *board);

/* Maps a further file of zeros, which goes when the board does, and puts its path in `job`. */
void *boards_add_job_file(struct board *board, size_t size);

size_t boards_slot_count(const struct board *board);
bool boards_is_thread(const struct slot *slot);

/* Whether any program had the agent in it. */
bool boards_was_entered(struct board *board);

/* Once the command has ended: appends to `problems` a sentence for each way in which work went
 * uncounted. `clock` is the position of the task clock among the events. */
void boards_explain_gaps(struct board *board, const struct launch *launch, int clock,
                         json_t *problems);

#endif
