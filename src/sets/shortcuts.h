/* The calls that need no event set: rates, and the counter calls of PAPI 5. Each thread has one set
 * for them all, which serves one of them at a time. They initialise the library if need be. */
#ifndef SETS_SHORTCUTS_H
#define SETS_SHORTCUTS_H

#include "sets/thread.h"

/* What happened since the first call, and since the one before. */
struct shortcut_rate {
    struct shortcut_reading whole, step;
};

/* `owner` is compared by its text. Codes after the first `needed` may be unavailable, and then read
 * zero. */
int shortcuts_rate(const char *owner, const int *codes, int count, int needed,
                   struct shortcut_rate *rate);

int shortcuts_start(const int *codes, int count);
/* `values` must have room for every event. The counts go on from zero. */
int shortcuts_read(long long *values, int room, bool accumulates);
/* Stops whichever call has the set. `values` may be NULL; `not_running` is the error if none has.
 */
int shortcuts_stop(long long *values, int room, int not_running);

#endif
