/* The sources for all that perf_event_open counts. A counter with no `sum` is one of the kernel's
 * own events, and its `type` and `config` words are those of perf_event_attr; a breakpoint has its
 * bp_type in `config`. */
#ifndef SOURCES_PERF_PERF_H
#define SOURCES_PERF_PERF_H

#include "sources/source.h"

/* The cores' PMU, the kernel's own events, and the PMUs outside the cores. */
extern const struct source perf_core_source, perf_kernel_source, perf_uncore_source;

/* Takes the groups that are counting just the calling thread off for a moment, and puts them back.
 * They lose no time, and so are not scaled. Under LOCK_PMU, with signals blocked. */
void perf_pause_own_groups(void);
void perf_resume_own_groups(void);

#endif
