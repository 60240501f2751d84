/* The events that `stat` is to count. */
#ifndef STAT_EVENT_LIST_H
#define STAT_EVENT_LIST_H

#include "papillon/launch/engine_event.h"
#include "papillon/results/stat_result.h"

enum { MOST_EVENTS = 127, NO_POSITION = -1 };

/* How an event follows from processor time. */
enum clock_kind { NO_CLOCK, CLOCK_TIME, CLOCK_CYCLES };

/* What was counted of one event. */
struct count {
    bool is_known;
    long long value;
    papillon_origin_t origin;
    long long span_ns; /* as in a measurement */
};

struct listed_event {
    PAPI_event_info_t info;
    papillon_provenance_t provenance;
    enum scope scope;
    const char *device; /* or NULL */
    enum clock_kind clock;
    bool is_level;    /* else a running total */
    bool is_fallback; /* it is shown only if the engine cannot run the command */
    bool is_hidden;   /* it is there only for the sake of others */
    bool tells_work;  /* of each thread, by which a report tells the workers from the idle */
    struct engine_event engine;
    int term_positions[PAPI_MAX_INFO_TERMS]; /* in the list, of those that are not the engine's */
};

struct event_list {
    struct listed_event events[MOST_EVENTS];
    int count;
    bool is_multiplexed;
    int task_clock, system_time;        /* their positions, if times are to be corrected */
    struct uncounted_events uncounted;  /* of the groups */
    struct uncounted_events refused;    /* of those that were asked for by name */
    struct uncounted_event empty_group; /* the first of which nothing can be counted */
    struct strings on_pmu,
        missed; /* as they were named; the second are worth leaving the PMU for */
    /* Once it has left the PMU: why, and why an event that software lacks is not counted there. */
    const char *why_in_software;
    struct uncounted_events displaced;
};

/* These two end the command if a name is wrong. */
void event_list_add_events(struct event_list *list, const char *names);
void event_list_add_group(struct event_list *list, const char *name);

/* Has the library avoid the PMU if the host filters one of the events, or if only software can
 * count one that is missed. If it returns true, it has emptied the list: the events are to be added
 * again. */
bool event_list_leave_pmu(struct event_list *list);

/* Ends the command if an event that was named cannot be counted. Adds the fallback events and the
 * hidden ones, and sees whether the PMU can hold all at once. */
void event_list_finish(struct event_list *list, bool by_thread);

bool listed_event_needs_engine(const struct listed_event *event);
bool event_list_needs_engine(const struct event_list *list);

/* It is read from a file of the kernel's or from a driver, and not counted for a task. */
bool listed_event_is_gauge(const struct listed_event *event);

/* It is a level whose mean is given, and not its greatest reading. */
bool listed_event_is_averaged(const struct listed_event *event);

struct measurement listed_event_measurement(const struct listed_event *event, struct count count);

#endif
