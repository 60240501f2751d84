/* Counting an event for real, over a small loop. */
#ifndef DOCTOR_PROBE_H
#define DOCTOR_PROBE_H

#include <papillon.h>
#include <stdbool.h>

/* On x86-64 the loop has exactly this many instructions. */
enum { TRIAL_INSTRUCTIONS = 200000 };

struct trial {
    int error; /* PAPI_OK, or the code of the call that failed */
    char reason[PAPI_HUGE_STR_LEN];
    long long value; /* for the loop alone: the cost of starting and stopping is taken off */
    papillon_origin_t origin;
};

struct trial trial_on_thread(const char *event);
struct trial trial_on_processor(const char *event);

/* Starts the library again with that PAPILLON_SOURCE. */
void trial_use_source(const char *source);

#endif
