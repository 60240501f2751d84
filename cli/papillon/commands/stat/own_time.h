/* Makes a run's times the program's own: without the engine's work, and for estimated cycles
 * without the kernel's too. */
#ifndef STAT_OWN_TIME_H
#define STAT_OWN_TIME_H

#include "papillon/commands/stat/event_list.h"

/* What was taken off the processor time. */
struct lost_time {
    long long ns, of_ns;
    unsigned flags; /* for any time that is corrected by it */
};

/* `totals` is NULL if the engine has not run. */
struct lost_time own_time_correct(const struct event_list *list, const struct totals *totals,
                                  struct count *counts);

void own_time_correct_elapsed(struct lost_time lost, long long longest_sleep_ns,
                              struct count *elapsed);

/* Each thread's times were corrected alone. This makes them add up to the totals. */
void own_time_share_out(const struct event_list *list, const struct count *totals, bool used_engine,
                        struct stat_breakdown *breakdown);

#endif
