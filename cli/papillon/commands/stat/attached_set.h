/* Counting a command from outside it: with a set that is attached to it and inherited, and failing
 * that from what wait tells of it. */
#ifndef STAT_ATTACHED_SET_H
#define STAT_ATTACHED_SET_H

#include "papillon/commands/stat/event_list.h"
#include "papillon/launch/launch.h"

enum { REASON_SIZE = 256 };

struct attached_set {
    int set;
    int positions[MOST_EVENTS]; /* in the set; -1 for an event that is not */
    char reasons[MOST_EVENTS][REASON_SIZE];
};

/* Before the command is released. It takes each of the events that is `wanted`, if it can. */
void attached_set_start(struct attached_set *attached, const struct event_list *list,
                        const bool *wanted, pid_t command);

/* Sets the counts of the events that it has. */
void attached_set_read(struct attached_set *attached, const struct event_list *list,
                       struct count *counts);

/* A running set of the task clock alone; PAPI_NULL if there can be none. */
int attached_set_start_clock(pid_t command);

/* From the resource usage of a command that has ended. */
long long usage_processor_ns(const struct rusage *usage);
struct count usage_count(const struct listed_event *event, const struct rusage *usage);

#endif
