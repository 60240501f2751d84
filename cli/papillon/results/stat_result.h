/* A result of `papillon stat`: what a whole command counted. */
#ifndef RESULTS_STAT_RESULT_H
#define RESULTS_STAT_RESULT_H

#include "papillon/results/region_report.h"

#define STAT_FORMAT "papillon-stat"
enum { STAT_VERSION = 1 };

struct stat_thread {
    int pid, tid;
    const char *name;
    struct measurements events;
    struct metrics metrics;
    struct measurements work; /* a measure of all that it did, if `events` has none */
    bool is_idle;             /* it is not stored: a report judges that */
};

struct stat_interval {
    long long end_ns;
    struct measurements events;
    struct metrics metrics;
};

/* Events that were asked for and could not be counted. The owner frees `items`. */
struct uncounted_events {
    struct uncounted_event {
        const char *name, *reason;
    } * items;
    size_t count;
};

/* Interns both texts. It does nothing if the list has that event with that reason. */
void uncounted_events_add(struct uncounted_events *list, const char *name, const char *reason);

/* How the counts of one run were made up. Each list is wanted only with its option. */
struct stat_breakdown {
    bool has_threads, has_intervals;
    struct stat_thread *threads;
    size_t thread_count;
    struct stat_interval *intervals;
    size_t interval_count;
    struct measurements start_up; /* what the engine counted before the programs' entry points */
    const char *caches;           /* that were modelled, as --caches takes them; or NULL */
};

void stat_breakdown_free(struct stat_breakdown *breakdown);

/* Starts zeroed. */
struct stat_result {
    struct run_info run;
    long long runs, exit_status;
    struct measurements events, resources;
    struct metrics metrics;
    struct stat_breakdown breakdown; /* of the last run */
    struct uncounted_events uncounted;
    struct strings problems;
};

void stat_result_write(const struct stat_result *result, struct json_stream *json);

/* Reports failure through the scanner. It passes over the intervals, which no report shows, and the
 * metrics, which a report works out from the groups that it knows. */
void stat_result_read(struct stat_result *result, const json_t *object, struct scanner *scanner);

/* The same counts as one call of a region that is named after the command. */
struct region_report stat_result_as_regions(const struct stat_result *result);

void stat_result_free(struct stat_result *result);

#endif
