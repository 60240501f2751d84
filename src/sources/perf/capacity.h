/* Whether the kernel will ever put a group on a core's PMU. Its own check, when an event is
 * opened, assumes that every counter is free. */
#ifndef SOURCES_PERF_CAPACITY_H
#define SOURCES_PERF_CAPACITY_H

#include "sources/perf/kernel_group.h"

/* PAPI_ECNFLCT, naming the last slot, if it will not. A trial puts other events off the PMU for a
 * moment, so while any of the library's are counting, only the NMI watchdog is allowed for. */
int capacity_check(const struct cores *cores, const struct kernel_group *group, bool may_disturb);

/* How many counters each kind of core has at least; 0 if that cannot be told. */
int capacity_count_counters(void);

#endif
