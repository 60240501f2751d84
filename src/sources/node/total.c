#include "sources/node/total.h"

#include <stdatomic.h>

#include "util/clock.h"

/* No real counter wraps in less than SHORTEST_WRAP_S. */
enum { LOOKS_IN_A_WRAP = 10, SHORTEST_WRAP_S = 15, SHORTEST_PERIOD_NS = 10000000 };

int64_t total_period_ns(const struct gauge *gauge)
{
    int64_t period = gauge->modulus / LOOKS_IN_A_WRAP * gauge->kind->ns_per_count;
    period = period > NS_PER_SECOND ? NS_PER_SECOND : period;
    return period < SHORTEST_PERIOD_NS ? SHORTEST_PERIOD_NS : period;
}

void total_start(struct total *total, long long raw)
{
    total->first = (unsigned long long)raw;
    total->sum = 0;
    total->read_at_ns = clock_ns(CLOCK_BOOTTIME);
    total->loss = NULL;
}

static bool may_have_missed_a_wrap(struct total *total, const struct gauge *gauge)
{
    int64_t now = clock_ns(CLOCK_BOOTTIME), gap = now - atomic_exchange(&total->read_at_ns, now);
    return gap / NS_PER_SECOND >= SHORTEST_WRAP_S &&
           gap / gauge->kind->ns_per_count > gauge->modulus;
}

/* Looks are too close for a counter to go most of the way round, so one that seems to has fallen.
 */
static long long unwrap(const struct gauge *gauge, unsigned long long previous, long long raw)
{
    long long modulus = gauge->modulus;
    long long step = raw % modulus - (long long)(previous % (unsigned long long)modulus);
    bool is_reset = gauge->kind->modulus && step > -modulus / 4;
    return step >= 0 || is_reset ? step : step + modulus;
}

void total_advance(struct total *total, const struct gauge *gauge, unsigned long long before,
                   long long raw)
{
    long long gain = (long long)((unsigned long long)raw - total->first - before);
    if (gauge->modulus)
        gain = unwrap(gauge, total->first + before, raw);
    if (gauge->modulus && may_have_missed_a_wrap(total, gauge))
        total->loss = "went unread for so long that it may have wrapped unseen";
    if (gain < 0 && gauge->kind->includes == OWN_IO_NOTHING)
        total->loss = "was reset while it was counted";
    unsigned long long known = before, sum = before + (unsigned long long)(gain > 0 ? gain : 0);
    while (known < sum && !atomic_compare_exchange_weak(&total->sum, &known, sum))
        continue;
}
