/* The events that `stat` is to count. */
#ifndef STAT_EVENT_LIST_H
#define STAT_EVENT_LIST_H

#include "agent/board.h"
#include "papillon/results/stat_result.h"

/* The agent also needs room for a clock. */
enum { MOST_EVENTS = BOARD_EVENTS - 1 };

/* What was counted of one event. */
struct count {
    bool is_known;
    long long value;
    papillon_origin_t origin;
};

struct listed_event {
    PAPI_event_info_t info;
    papillon_provenance_t provenance;
    enum scope scope;
    bool is_level;    /* else a running total */
    bool is_fallback; /* it is shown only if the engine cannot enter the command */
};

struct event_list {
    struct listed_event events[MOST_EVENTS];
    int count;
    bool is_multiplexed;
    struct uncounted_events uncounted; /* of the groups */
};

/* These two end the command if a name is wrong, and the first if an event cannot be counted. */
void event_list_add_events(struct event_list *list, const char *names);
void event_list_add_group(struct event_list *list, const char *name);

/* Adds the fallback events, and sees whether the PMU can hold the rest at once. */
void event_list_finish(struct event_list *list);

bool listed_event_needs_engine(const struct listed_event *event);
bool event_list_needs_engine(const struct event_list *list);

/* It is read from a file of the kernel's, and not counted for a task. */
bool listed_event_is_gauge(const struct listed_event *event);

struct measurement listed_event_measurement(const struct listed_event *event, struct count count);

#endif
