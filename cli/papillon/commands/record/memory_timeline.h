/* The timeline of each process's resident memory, which is read from outside. */
#ifndef RECORD_MEMORY_TIMELINE_H
#define RECORD_MEMORY_TIMELINE_H

#include <jansson.h>

#include "agent/board.h"

/* Starts zeroed. The owner frees `processes`. */
struct memory_watch {
    size_t slots_seen, slots_taken;
    struct watched_process {
        size_t slot; /* of its first thread */
        int pid;
        long long bytes, seen_ms; /* the latest reading */
        bool is_written;          /* that reading is */
    } * processes;
    size_t count;
};

/* Adds a point for each process whose memory has changed, or which has ended. */
void memory_look(struct memory_watch *watch, struct board *board, long long now_ms, json_t *batch);

/* Adds the readings that were held back as unchanged. */
void memory_close_batch(struct memory_watch *watch, json_t *batch);

#endif
