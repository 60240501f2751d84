/* Counting an event for real, over a small loop. */
#ifndef DOCTOR_PROBE_H
#define DOCTOR_PROBE_H

#include <papillon.h>
#include <stdbool.h>

/* On x86-64 the loop has exactly this many instructions. */
enum { PROBE_INSTRUCTIONS = 200000 };

struct probe {
    int error; /* PAPI_OK, or the code of the call that failed */
    char reason[PAPI_HUGE_STR_LEN];
    long long value; /* for the loop alone: the cost of starting and stopping is taken off */
    papillon_origin_t origin;
};

struct probe probe_on_thread(const char *event);
struct probe probe_on_processor(const char *event);

/* Starts the library again with that PAPILLON_SOURCE. */
void probe_use_source(const char *source);

#endif
