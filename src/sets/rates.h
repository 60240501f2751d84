/* The readings between which a thread's rate is taken. */
#ifndef SETS_RATES_H
#define SETS_RATES_H

#include "sets/thread.h"

struct shortcut_reading rates_difference(const struct shortcut_reading *now,
                                         const struct shortcut_reading *then);

/* Without the engine's cost. */
void rates_read_times(const struct shortcut *shortcut, struct shortcut_reading *reading);

/* A child's clock starts anew. With these, before and after a fork, the times go on. */
void rates_note_fork(void);
void rates_resume(void);

#endif
