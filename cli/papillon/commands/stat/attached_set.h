/* Counting a command from outside it: with a set that is attached to it and inherited, and failing
 * that from what wait tells of it. */
#ifndef STAT_ATTACHED_SET_H
#define STAT_ATTACHED_SET_H

#include "papillon/commands/stat/event_list.h"
#include "papillon/launch/launch.h"

struct count {
    bool is_known;
    long long value;
    papillon_origin_t origin;
};

enum { REASON_SIZE = 256 };

struct outside {
    int set;
    int positions[MOST_CHOSEN]; /* in the set; -1 for an event that is not */
    char reasons[MOST_CHOSEN][REASON_SIZE];
};

/* Before the command is released. It takes each of the events that is `wanted`, if it can. */
void outside_start(struct outside *outside, const struct choice *choice, const bool *wanted,
                   pid_t command);

/* Sets the counts of the events that it has. */
void outside_read(struct outside *outside, const struct choice *choice, struct count *counts);

/* A running set of the task clock alone; PAPI_NULL if there can be none. */
int outside_start_clock(pid_t command);

/* Stops and destroys a set, unless it is PAPI_NULL already. */
void outside_discard(int *set);

/* Of a command that has ended. */
long long outside_processor_ns(const struct rusage *usage);
struct count outside_usage(const struct chosen *event, const struct rusage *usage);

#endif
