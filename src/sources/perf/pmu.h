/* Whether this process has a PMU that really counts, and why the kernel refuses an event. */
#ifndef SOURCES_PERF_PMU_H
#define SOURCES_PERF_PMU_H

#include "sources/perf_syscall.h"

/* Sets `*absence` to NULL, or to the cause in words. Fails if it cannot tell just now, as when
 * there are no descriptors left; an answer is remembered. */
int pmu_probe(const char **absence);

/* The same, but PAPILLON_SOURCE=software is a cause too. */
int pmu_choose(const char **absence);

/* Whether a thread can read its counters with no system call. */
bool pmu_allows_register_reads(void);

/* Records why perf_syscall_open has just failed for the event `name`, with the cure, and returns
 * the code for that. */
int pmu_explain_refusal(const char *name, const struct perf_event_attr *attributes,
                        const struct target *target);

void pmu_forget(void);

#endif
