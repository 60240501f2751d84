/* The shared counts: a file that this command and its agents all map, in which each thread of the
 * measured command has a slot. agent/board.h has its layout, `struct board`. This makes the file,
 * and judges what is in it. */
#ifndef LAUNCH_SHARED_COUNTS_H
#define LAUNCH_SHARED_COUNTS_H

#include "papillon/launch/launch.h"
#include "papillon/support/intern.h"

/* For the agent with this file name. There is one at a time. */
struct board *shared_counts_create(const char *agent, const char *const *events, int event_count,
                                   bool is_multiplexed, int threshold);
void shared_counts_destroy(struct board *shared);

/* Maps a further file of zeros, which goes when the counts do, and puts its path in `job`. */
void *shared_counts_add_file(struct board *shared, size_t size);

size_t shared_counts_slots(const struct board *shared);

/* NULL unless that slot is a thread's. */
const struct slot *shared_counts_thread(struct board *shared, size_t slot);

/* Interned. */
const char *shared_counts_name(const struct slot *slot);

/* Whether any program had the agent in it. */
bool shared_counts_agent_ran(struct board *shared);

/* Once the command has ended: appends to `problems` a sentence for each way in which work went
 * uncounted. `clock` is the position of the task clock among the events. */
void shared_counts_explain_gaps(struct board *shared, const struct launch *launch, int clock,
                                struct strings *problems);

#endif
