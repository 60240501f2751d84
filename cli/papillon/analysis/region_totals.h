/* Adds up ranks' results, one at a time, by call path. */
#ifndef ANALYSIS_REGION_TOTALS_H
#define ANALYSIS_REGION_TOTALS_H

#include "papillon/results/problems.h"
#include "papillon/results/result.h"

struct statistics {
    long double sum, min, max;
    size_t count;
};

struct rank_value {
    long double value;
    size_t position; /* among the merged ranks */
};

/* One event in one region. */
struct tally {
    struct statistics threads, ranks;
    papillon_origin_t origin;
    size_t whole_rows; /* rows that have it for each of their calls */
    struct rank_value *by_rank;
    long double total; /* over the ranks, with what they share counted once */
    size_t host_count;
    struct statistics *by_host; /* over its ranks, if they share the event */
    /* Of the rank that is being added. */
    struct statistics rank_threads, rank_process;
};

struct merged_region {
    long double calls;
    size_t rows, threads, ranks;
    size_t width;
    struct tally *tallies; /* by column */
};

struct merged_column {
    json_t *unit, *spread;
    bool is_instant, is_peak;
    enum sharing sharing;
    struct ranks by_provenance[PAPILLON_REPORTED + 1];
    size_t rank_count;
};

/* Starts zeroed, but for `keeps_by_rank`. */
struct merge {
    bool keeps_by_rank;
    bool lacks_ranks;
    struct tree paths, names, hosts;
    struct merged_region *regions; /* one for each of the paths */
    struct merged_column *columns; /* one for each of the names */
    long long *ranks;
    size_t rank_count;
    json_t *lost; /* the names of regions that lack calls, as keys */
    struct problems problems;
};

/* Ranks come in ascending order. */
void merge_add(struct merge *merge, const struct result *result, long long rank);

/* Adds to the problems where ranks differ in their events. */
void merge_tell_differences(struct merge *merge);

/* All but the problems. */
void merge_free(struct merge *merge);

#endif
