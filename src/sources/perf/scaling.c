#include "sources/perf/scaling.h"

enum {
    PLACES = 32,
    SHORTEST_TURN_NS = 200000,
    MOST_STRETCH = 32,       /* times that a stretch's own rate is trusted to go */
    FAIR_SAMPLE_NS = 4000000 /* about one turn */
};

static __uint128_t at_rate(uint64_t ns, struct timed_count from, struct timed_count to)
{
    __uint128_t product = (__uint128_t)(to.count - from.count) * ns;
    uint64_t running_ns = to.running_ns - from.running_ns;
    return (product / running_ns << PLACES) + (product % running_ns << PLACES) / running_ns;
}

bool scaling_has_basis(const struct scaling *scaling, uint64_t running_ns, uint64_t lost_ns)
{
    running_ns -= scaling->running_at_reset_ns;
    lost_ns = lost_ns > scaling->lost_at_reset_ns ? lost_ns - scaling->lost_at_reset_ns : 0;
    return running_ns >= SHORTEST_TURN_NS || running_ns > lost_ns / 2;
}

void scaling_reset(struct scaling *scaling, uint64_t lost_ns)
{
    scaling->older = scaling->recent = scaling->latest;
    scaling->running_at_reset_ns = scaling->latest.running_ns;
    scaling->settled_ns = scaling->lost_at_reset_ns = lost_ns;
}

uint64_t scaling_estimate(struct scaling *scaling, struct timed_count now, uint64_t lost_ns)
{
    if (scaling_has_basis(scaling, now.running_ns, lost_ns) && lost_ns > scaling->settled_ns) {
        uint64_t unsettled_ns = lost_ns - scaling->settled_ns;
        bool ran_enough = now.running_ns - scaling->latest.running_ns > unsettled_ns / MOST_STRETCH;
        scaling->missed +=
            at_rate(unsettled_ns, ran_enough ? scaling->latest : scaling->older, now);
        scaling->settled_ns = lost_ns;
    }
    scaling->latest = now;
    if (now.running_ns - scaling->recent.running_ns >= FAIR_SAMPLE_NS) {
        scaling->older = scaling->recent;
        scaling->recent = now;
    }
    return now.count + (uint64_t)((scaling->missed + (1U << (PLACES - 1))) >> PLACES);
}
