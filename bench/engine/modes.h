/* The ways in which a workload is run. */
#ifndef BENCH_MODES_H
#define BENCH_MODES_H

#include <stdbool.h>

enum mode { NATIVE, COUNTED, COUNTED_FIVE, L1_MODEL, WHOLE_MODEL, CACHEGRIND, MODE_COUNT };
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

#endif
