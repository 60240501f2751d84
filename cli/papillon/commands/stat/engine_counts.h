/* The listed events that follow from the engine's counts, for a whole command and for its threads.
 */
#ifndef STAT_ENGINE_COUNTS_H
#define STAT_ENGINE_COUNTS_H

#include "papillon/commands/stat/own_time.h"

struct order engine_counts_order(const struct event_list *list, bool by_thread);

/* `counts` has the other events. This corrects their times, and works out
 * the engine's events. `totals` is NULL if the engine has not run. */
struct lost_time engine_counts_complete(const struct event_list *list, const struct totals *totals,
                                        struct count *counts);

/* Once no thread is left: flags the modelled events that killed threads may have left short by more
 * than a hundredth. True if there are any. */
bool engine_counts_flag_unmodelled(const struct event_list *list, const struct shared *shared,
                                   struct count *counts);

/* Whether there have been more threads than could be listed. */
bool engine_counts_lack_threads(const struct shared *shared);

/* The part of each of the engine's own events that came before the programs' entry points. */
struct measurements engine_counts_start_up(const struct event_list *list,
                                           const struct shared *shared);

struct engine_thread_counts {
    int pid, tid;
    const char *name; /* interned */
    struct totals totals;
    bool is_incomplete;
};

/* In the order in which they started. A thread keeps its place through exec. The caller frees them.
 */
struct engine_thread_counts *engine_counts_of_threads(const struct shared *shared, size_t *count);

#endif
