/* Makes up for the time that an event was off the PMU.
 *
 * Each reading settles the time lost since the one before, at the rate that the event had in that
 * same stretch, or lately if it hardly ran in it. So an estimate never falls, and the difference of
 * two readings owes nothing to what the program did long before. */
#ifndef SOURCES_PERF_SCALING_H
#define SOURCES_PERF_SCALING_H

#include <stdbool.h>
#include <stdint.h>

struct timed_count {
    uint64_t count, running_ns;
};

/* All zeros at the start. */
struct scaling {
    struct timed_count latest, recent, older;
    uint64_t settled_ns;
    uint64_t running_at_reset_ns, lost_at_reset_ns;
    __uint128_t missed; /* with 32 binary places */
};

/* Counts and times below are totals since the start. */

/* Whether the event has run long enough, since the start or a reset, to show its rate. A few
 * microseconds may all have been spent in the library's own calls. */
bool scaling_has_basis(const struct scaling *scaling, uint64_t running_ns, uint64_t lost_ns);

/* With no basis, nothing is settled. */
uint64_t scaling_estimate(struct scaling *scaling, struct timed_count now, uint64_t lost_ns);

/* After an estimate. Later ones take neither a rate nor unsettled time from before this. */
void scaling_reset(struct scaling *scaling, uint64_t lost_ns);

#endif
