/* The recordings of a job as one: what `papillon report` shows of them. */
#ifndef ANALYSIS_PROFILE_H
#define ANALYSIS_PROFILE_H

#include "papillon/analysis/call_graph.h"
#include "papillon/results/job.h"

struct profile_thread {
    struct number rank; /* absent in a lone recording */
    int pid, tid;
    const char *name;
    long long value;
};

/* The resident memory of one process. */
struct memory_series {
    struct profile_thread first_thread;
    struct memory_point *points;
    size_t point_count;
};

/* Starts with only its job. */
struct profile {
    struct job job;
    const char *title;
    struct strings command;    /* of the lowest rank */
    struct number exit_status; /* the first that is not 0; absent if no rank has ended */
    struct strings problems;

    struct measurement event; /* its total; every value here is in its unit */
    long long period, samples;
    long long *by_rank; /* one for each of the job's ranks */
    struct balance over_ranks;

    struct stack_totals stacks; /* until it is finished */
    struct call_graph graph;
    struct profile_thread *threads; /* the costliest first */
    size_t thread_count;

    papillon_origin_t memory_origin;
    long long peak_memory; /* of one process; 0 if it is unknown */
    struct memory_series *series;
    size_t series_count;
};

static inline long long profile_total(const struct profile *profile)
{
    return (long long)profile->event.number.value;
}

/* NULL, with the cause on stderr, if nothing can be read. */
struct profile *profile_load(const char *path);

/* Of one recording that is in no file. NULL if it cannot be read. */
struct profile *profile_read(FILE *file, const char *name);

void profile_free(struct profile *profile);

/* The two steps of profile_load, on a profile from tool_allocate. The first is a job_merger.
 * `folder` is the recordings'. */
const char *profile_merge(void *context, struct job_member *member);
void profile_finish(struct profile *profile, const char *folder);

#endif
