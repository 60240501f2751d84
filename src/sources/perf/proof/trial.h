/* Counts one of the PMU's events over the workload, to see whether it moves. */
#ifndef SOURCES_PERF_PROOF_TRIAL_H
#define SOURCES_PERF_PROOF_TRIAL_H

#include "sources/perf/sum.h"

enum trial_outcome {
    TRIAL_MOVED,
    TRIAL_STILL,   /* it was on the PMU all the time, and read 0 */
    TRIAL_REFUSED, /* the kernel does not offer it */
    TRIAL_UNTRIED, /* it got no counter, as on another kind of core, or was not permitted */
};

/* Returns an outcome, or an error for a lack of descriptors or memory. Under LOCK_PMU. The thread's
 * running sets and signal handlers wait meanwhile, and errno is kept unless it fails. */
int trial_run(const struct part *part);

#endif
