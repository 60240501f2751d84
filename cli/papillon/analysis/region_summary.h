/* The regions of a job, merged over its threads and ranks: what `papillon report` shows of region
 * reports or of results of `stat`, and what `papillon diff` compares.
 *
 * Only the totals are kept. A region's statistics and metrics are many times their size, and are
 * worked out each time that it is asked for. */
#ifndef ANALYSIS_REGION_SUMMARY_H
#define ANALYSIS_REGION_SUMMARY_H

#include "papillon/analysis/region_totals.h"
#include "papillon/results/job.h"

struct region_value {
    struct measurement measurement;
    bool is_summed;      /* or else it is the greatest */
    bool is_per_process; /* its threads have no values of their own */
    struct balance over_threads, over_ranks;
    const struct rank_value *by_rank; /* of those that have it, if the summary has such lists */
    size_t by_rank_count;
};

struct region {
    const char *name;
    size_t path, depth;
    struct number calls;
    size_t thread_count, rank_count;
    size_t idle_thread_count; /* of those threads; the statistics leave them out */
    struct region_value *values;
    size_t value_count;
    struct metrics metrics;
};

struct copied_file {
    long long rank;
    const char *path;
    struct every_call every_call;
    bool is_incomplete;
};

/* Parts that take time or memory. */
enum { SUMMARY_METRICS = 1, SUMMARY_BY_RANK = 2, SUMMARY_EVERY_CALL = 4 };

struct region_summary {
    const char *title;
    unsigned parts; /* it may lack SUMMARY_BY_RANK, and then a problem says why */
    bool is_stat;
    long long exit_status; /* the first that is not 0 */
    struct job job;
    struct strings problems;
    struct copied_file *files; /* with SUMMARY_EVERY_CALL */
    size_t file_count;
    size_t region_count;

    struct region_totals totals;
    size_t *order; /* the paths, depth first */
};

/* NULL, with the cause on stderr, if nothing can be read. */
struct region_summary *region_summary_load(const char *path, unsigned parts);
void region_summary_free(struct region_summary *summary);

/* The regions are numbered from 0, depth first. Each is to be freed with region_free. */
struct region region_summary_get(const struct region_summary *summary, size_t number);
void region_free(struct region *region);

/* A new list of the names of the regions around it, outermost first, and its own. */
struct strings region_summary_path(const struct region_summary *summary,
                                   const struct region *region);

#endif
