/* The recordings of a job as one, still by address. */
#ifndef ANALYSIS_STACK_TOTALS_H
#define ANALYSIS_STACK_TOTALS_H

#include "agent/record/entries.h"
#include "papillon/results/problems.h"
#include "papillon/results/recording.h"

/* Beside the ends of stacks, as an address in no module: what was counted and no sample stands for.
 */
enum { NOT_SAMPLED = STACK_ENDS };

/* Starts zeroed. */
struct profile {
    json_t *head; /* of the first recording */
    bool names_ranks;
    papillon_origin_t origin;
    long long total, samples, exit_status;
    long long peak_memory; /* 0 if it is unknown */
    bool has_ended, is_memory_perturbed;

    struct tree modules; /* named by their JSON, and numbered from 1 in `places` */
    struct pairs places; /* of module and address */
    struct pairs frames; /* of the caller's number plus one, and a place */
    long long *values;   /* of the stacks that end in each frame */

    json_t *ranks, *by_rank, *threads, *memory; /* as the report has them */
    struct problems problems;
};

/* False, with nothing added, if the total would not fit in 63 bits. `path` is for messages. */
bool profile_merge(struct profile *profile, const struct recording *recording, long long rank,
                   const char *path);

/* All but the problems. */
void profile_free(struct profile *profile);

#endif
