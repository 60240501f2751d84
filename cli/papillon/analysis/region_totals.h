/* Adds up ranks' regions, one rank at a time, by call path. */
#ifndef ANALYSIS_REGION_TOTALS_H
#define ANALYSIS_REGION_TOTALS_H

#include "papillon/analysis/balance.h"
#include "papillon/results/region_report.h"

struct rank_value {
    long double value;
    size_t position; /* among the merged ranks */
};

/* One event in one region. */
struct event_total {
    long double total;                /* over the ranks, with what they share counted once */
    struct statistics threads, ranks; /* the first leaves out idle threads */
    papillon_origin_t origin;
    size_t own_rows;            /* of a device's event: those of the ranks that count it */
    size_t whole_rows;          /* that have it for each of their calls */
    struct rank_value *by_rank; /* one for each of `ranks`, if they are kept */
};

struct region_total {
    long double calls;
    size_t rows, threads, idle_threads, ranks;
    size_t width;
    struct event_total *events; /* by the number of the event */
};

struct merged_event {
    struct region_event as_first_seen; /* but its times are the greatest of any rank's */
    struct rank_set by_provenance[PAPILLON_REPORTED + 1];
    size_t rank_count;
};

/* The ranks that have read one quantity of one host or device. */
struct shared_total {
    struct {
        size_t path;
        const char *quantity, *owner;
    } key;
    struct statistics ranks;
};

struct lost_region {
    const char *name;
};

/* Starts with only `keeps_by_rank`, and the problems to add to. */
struct region_totals {
    bool keeps_by_rank;
    struct problems *problems;
    size_t rank_count;
    bool is_incomplete; /* some rank's report is, so any region may lack calls */
    path_tree paths;
    struct region_total *regions; /* one for each path */
    MAP_OF(struct merged_event) events;
    MAP_OF(struct shared_total) shared;
    MAP_OF(struct lost_region) lost; /* regions that lack calls */
};

/* Ranks come in ascending order. It uses up the report's cells, so that their memory can hold the
 * totals. With `is_one_region`, the report's region is that of the ranks before, whatever its name.
 */
void region_totals_add(struct region_totals *totals, struct region_report *report, long long rank,
                       bool is_one_region);

/* Adds to the problems where ranks differ in their events. */
void region_totals_tell_differences(const struct region_totals *totals);

void region_totals_free(struct region_totals *totals);

#endif
