/* The timeline of each process's resident memory, which is read from outside. */
#ifndef RECORD_MEMORY_TIMELINE_H
#define RECORD_MEMORY_TIMELINE_H

#include "agent/board.h"
#include "papillon/results/recording_writer.h"

/* Starts zeroed. The owner frees `processes`. */
struct memory_timeline {
    size_t slots_seen, slots_taken;
    struct followed_process {
        size_t slot; /* of its first thread */
        int pid;
        long long bytes, seen_ms; /* the latest reading */
        bool is_written;          /* that reading is */
    } * processes;
    size_t count;
};

/* Adds a point for each process whose memory has changed, or which has ended. */
void memory_timeline_poll(struct memory_timeline *timeline, struct board *shared, long long now_ms,
                          struct recording_batch *batch);

/* Adds the readings that were held back as unchanged. */
void memory_timeline_close_batch(struct memory_timeline *timeline, struct recording_batch *batch);

#endif
