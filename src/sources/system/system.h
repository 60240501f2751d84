/* The sources that need neither a PMU nor any permission: the thread's clock, and getrusage. They
 * stand in for the kernel's software events where they give the same number. */
#ifndef SOURCES_SYSTEM_SYSTEM_H
#define SOURCES_SYSTEM_SYSTEM_H

#include <linux/perf_event.h>

#include "sources/source.h"

/* The starting thread's own time (own_clock.h): for the kernel's task and CPU clocks, and for
 * estimated cycles. The `config1` of those is the nominal frequency, and `config2` is one of these.
 */
enum { CYCLES_REAL, CYCLES_NOMINAL };

extern const struct source clocks_source;

bool clocks_can_count(const struct counter *counter, const struct target *target);

/* A counter's `config` is one of the kernel's for a software event, or one of these. */
enum { USAGE_ELAPSED_TIME = PERF_COUNT_SW_PAGE_FAULTS_MAJ + 1, USAGE_USER_TIME, USAGE_SYSTEM_TIME };

extern const struct source usage_source;

bool usage_can_count(const struct counter *counter, const struct target *target);

#endif
