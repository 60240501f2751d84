/* Delivers the samples of running sets, from the handler of the sample signal.
 *
 * A signal only wakes the thread. How many samples are due follows from the event's count, so
 * signals that are merged, late or spurious do not change their number. */
#ifndef SETS_SAMPLING_H
#define SETS_SAMPLING_H

#include "sets/eventset.h"

/* Gives the signal back to the application, once no set is sampled. */
void sampling_release_signal(void);

/* The rest are only for a set that has a sampler. */

/* Before the set's groups start, and after. */
int sampling_prepare(struct eventset *set);
int sampling_start(struct eventset *set);

/* Delivers the samples that a source is still holding. */
void sampling_flush(struct eventset *set);

/* From any thread. No sample is delivered once it has returned. */
void sampling_stop(struct eventset *set);

#endif
