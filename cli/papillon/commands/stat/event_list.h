/* The events that `stat` is to count. */
#ifndef STAT_EVENT_LIST_H
#define STAT_EVENT_LIST_H

#include <jansson.h>

#include "agent/board.h"

/* The agent also needs room for a clock. */
enum { MOST_CHOSEN = BOARD_EVENTS - 1 };

/* Whose doing a count is. */
enum scope { SCOPE_THREAD, SCOPE_PROCESS, SCOPE_NODE };

struct chosen {
    PAPI_event_info_t info;
    papillon_provenance_t provenance;
    enum scope scope;
    bool is_level; /* else a running total */
    bool is_spare; /* it is shown only if the engine cannot enter the command */
};

struct choice {
    struct chosen events[MOST_CHOSEN];
    int count;
    bool is_multiplexed;
    json_t *unavailable; /* of name and reason */
};

/* These two end the command if a name is wrong, and the first if an event cannot be counted. */
void choice_add_events(struct choice *choice, const char *list);
void choice_add_group(struct choice *choice, const char *name);

/* Adds the spare events, and sees whether the PMU can hold the rest at once. */
void choice_settle(struct choice *choice);

bool chosen_needs_engine(const struct chosen *event);
bool choice_needs_engine(const struct choice *choice);

/* It is read from a file of the kernel's, and not counted for a task. */
bool chosen_is_gauge(const struct chosen *event);

/* Takes over `value`. */
json_t *chosen_quantity(const struct chosen *event, json_t *value, papillon_origin_t origin);

#endif
