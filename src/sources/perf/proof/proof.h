/* Whether the PMU's events really count. A guest's host may let every event open, and leave those
 * that it filters at zero. Each event is tried when it is first needed, and the answer is kept. */
#ifndef SOURCES_PERF_PROOF_PROOF_H
#define SOURCES_PERF_PROOF_PROOF_H

#include "sources/perf/sum.h"

enum proof_verdict {
    PROOF_COUNTS,   /* or there is no cause to think otherwise */
    PROOF_REFUSED,  /* the kernel of this guest does not offer it */
    PROOF_DOUBTFUL, /* it may be only rare, but it has not moved, and others do not count */
    PROOF_FILTERED,
};

/* Of a sum on the cores' PMU: the verdict on its first part that does not count, or an error. */
int proof_judge(const struct sum *sum);

/* Whether the machine is known to be a guest. A guest on Arm may not show it. */
bool proof_is_guest(void);

void proof_forget(void);

#endif
