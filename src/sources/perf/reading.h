/* Turns the kernel's counts into the totals of a layout's counters. Usable in a signal handler. */
#ifndef SOURCES_PERF_READING_H
#define SOURCES_PERF_READING_H

#include "sources/perf/layout.h"

enum reading_way {
    READ_EXACT,    /* gives READING_NEEDS_SCALING if an event has lost time */
    READ_SCALED,   /* the caller has sole use of the layout, here and below */
    READ_BASELINE, /* for a reset, which does not wait for every event to have had a turn */
};

enum { READING_NEEDS_SCALING = 1 };

int reading_take(struct layout *layout, enum reading_way way, long long *totals);

/* With no system call, if that can be done now. Only on the counted thread. */
bool reading_take_registers(struct layout *layout, long long *totals);

#endif
