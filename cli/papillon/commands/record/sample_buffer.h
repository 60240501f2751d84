/* Empties the spool. A recording has each module and each chain of callers once, and sums of the
 * samples that share a thread and a stack. */
#ifndef RECORD_SAMPLE_BUFFER_H
#define RECORD_SAMPLE_BUFFER_H

#include <jansson.h>

#include "agent/record/spool.h"
#include "papillon/support/pairs.h"

/* Starts with only its spool. */
struct stacks {
    struct spool *spool;
    uint32_t bytes_read[SPOOL_PAGES];
    json_t *files;   /* the recording's number of each module, by what tells it from others */
    size_t *modules; /* the same, by the id that a process gave it */
    size_t module_count;
    struct pairs frames; /* of caller and frame */
    struct pairs places; /* of slot and frame, since the last batch */
    struct sum {
        uint64_t samples, periods;
    } * sums; /* one for each place */
};

/* Adds the new modules and frames to `batch`. True if the spool was filling up. */
bool stacks_collect(struct stacks *stacks, json_t *batch);

/* Adds the sums, and starts them again. */
void stacks_close_batch(struct stacks *stacks, json_t *batch);

void stacks_free(struct stacks *stacks);

#endif
