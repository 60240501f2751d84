/* Writes a recording, a line at a time. */
#ifndef RESULTS_RECORDING_WRITER_H
#define RESULTS_RECORDING_WRITER_H

#include "papillon/results/recording.h"

/* The samples of one thread whose stacks end in one frame. */
struct sample_sum {
    struct {
        uint64_t thread, frame;
    } key;
    uint64_t samples, periods;
};

struct memory_reading {
    size_t thread; /* the first of its process */
    struct memory_point point;
};

/* What has happened since the line before. Starts zeroed. */
struct recording_batch {
    struct recorded_module *modules;
    size_t module_count;
    struct recorded_frame *frames;
    size_t frame_count;
    struct recorded_thread *threads; /* those that are new, or whose count or name has changed */
    size_t thread_count;
    MAP_OF(struct sample_sum) sums;
    struct memory_reading *memory;
    size_t memory_count;

    /* Of the whole run so far. */
    long long elapsed_ms, lost;
    bool is_polled;
    papillon_origin_t origin;
    const struct recording_end *end; /* NULL but in the last */
};

/* Leaves it zeroed. */
void recording_batch_free(struct recording_batch *batch);

/* Each writes a line and flushes it, and returns 0 or an errno. */
int recording_write_head(FILE *file, const struct recording_head *head);
int recording_write_batch(FILE *file, const struct recording_batch *batch);

#endif
