/* Reads one recording, summing its samples as it goes. */
#ifndef RESULTS_RECORDING_H
#define RESULTS_RECORDING_H

#include <jansson.h>
#include <papillon.h>
#include <stdbool.h>
#include <stdio.h>

#include "papillon/support/pairs.h"

struct recorded_frame {
    size_t caller, module; /* each numbered from 1; 0 is none */
    uint64_t address;
    size_t depth;
    long long value; /* of the stacks that end in it */
};

struct recorded_thread {
    int pid, tid;
    json_t *name;
    long long counted, sampled;
    struct memory_point {
        long long ms, bytes;
    } * points; /* of its process, if it is the first thread */
    size_t point_count;
};

/* Every value is in the event's unit, and `counted` plus `sampled` over all threads fits. */
struct recording {
    json_t *head; /* the next three are in it */
    const char *event, *unit, *run;
    long long period, rank, job_size; /* the last two are -1 if they are not stated */
    bool uses_engine, is_polled;
    papillon_origin_t origin;

    json_t *modules;
    struct recorded_frame *frames;
    size_t frame_count;
    struct pairs thread_ids;
    struct recorded_thread *threads; /* one for each id */
    long long samples, lost, elapsed_ms, sum;

    json_t *problems; /* NULL if the end is missing, and then the next two are unknown */
    long long exit_status, peak_memory;
    char *damage; /* why the rest of the file could not be read, or NULL */
};

/* Whether it is a regular file that starts as a recording does. */
bool recording_is_at(const char *path);

/* Returns NULL if at least the first line is good, or else a new string with the cause. The
 * recording is to be freed either way. */
char *recording_read(struct recording *recording, FILE *file);
void recording_free(struct recording *recording);

#endif
