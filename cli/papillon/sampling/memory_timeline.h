/* The timeline of each process's resident memory. */
#ifndef SAMPLING_MEMORY_TIMELINE_H
#define SAMPLING_MEMORY_TIMELINE_H

#include "papillon/results/recording_writer.h"
#include "papillon/sampling/tasks.h"

/* Starts zeroed. The owner frees `processes`. */
struct memory_timeline {
    struct memory_series_end {
        struct memory_point point; /* the latest reading */
        bool is_held;              /* back, since it is the same as the one before */
    } * processes;                 /* by the id of the first thread */
    size_t count;
    long long peak;
};

/* Adds a point for each process whose memory has changed. `now_ms` must rise. */
void memory_timeline_poll(struct memory_timeline *timeline, const struct tasks *tasks,
                          long long now_ms, struct recording_batch *batch);

/* Adds the readings that were held back. */
void memory_timeline_close_batch(struct memory_timeline *timeline, struct recording_batch *batch);

#endif
