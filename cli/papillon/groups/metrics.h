/* Works out the groups' metrics from measurements: events, and perhaps the elapsed time in ns and
 * the peak memory in bytes. */
#ifndef GROUPS_METRICS_H
#define GROUPS_METRICS_H

#include "papillon/groups/group_file.h"
#include "papillon/results/measurement.h"

/* A new list of every metric of every known group that can be worked out, those of chosen groups
 * first. The counts may be any machine's, so a metric that needs a line size assumes 64 bytes, and
 * its name says so. */
struct metrics metrics_of(struct measurements measurements);

/* The same for counts that were taken on this machine, whose line sizes are used. */
struct metrics metrics_of_this_machine(struct measurements measurements);

/* Before a run that counts the event: notes what the patterns that match it stand for, so that a
 * sum is known to be short even if a device goes meanwhile. */
void metrics_expect_event(const char *event);

/* Names on stderr each group whose metrics are missing because its file has a fault. */
void metrics_warn_of_faults(void);

/* Whether these events are enough for any metric of the group. */
bool metrics_can_follow(const struct group *group, struct strings events);

#endif
