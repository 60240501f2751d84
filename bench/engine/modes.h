/* The ways in which a workload is run. */
#ifndef BENCH_MODES_H
#define BENCH_MODES_H

#include <stdbool.h>

enum mode {
    NATIVE,
    COUNTED,
    COUNTED_FIVE,
    L1_MODEL,
    WHOLE_MODEL,
    TLB_MODEL,
    PREDICTOR,
    ALL_MODELS,
    SAMPLED,
    CACHEGRIND,
    MODE_COUNT
};
enum { MOST_EVENTS = 5 };

/* What the command line asked for. */
struct plan {
    bool modes[MODE_COUNT];
    int rounds;
};

void modes_start_library(void);

const char *mode_name(enum mode mode);
const char *mode_description(enum mode mode);
enum mode mode_named(const char *name);

/* A set for the calling thread. It is PAPI_NULL, which the functions below accept, in a mode
 * without events. */
int mode_create_set(enum mode mode);
void mode_destroy_set(int set);
void mode_start(int set);
void mode_stop(int set);

/* The same as the first, with PAPI_TOT_CYC before the mode's events. The second gives that. */
int mode_create_set_with_cycles(enum mode mode);
long long mode_stop_for_cycles(int set);

#endif
