#include "base/tsc_clock.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

enum {
    TIMING_NS = 200000,
    CLEAN_SAMPLE_TICKS = 1000,
};

enum stage { UNTIMED, BUSY, TIMING, SETTLED };

/* Whoever makes the stage BUSY may write the rest. */
static struct {
    _Atomic uint64_t rate;
    _Atomic enum stage stage;
    uint64_t first_ticks;
    int64_t first_ns;
} counter;

/* The kernel keeps time by it only if it is steady, and the same on every processor. */
static bool is_trusted(void)
{
#ifdef __x86_64__
    char name[16];
    int saved_errno = errno;
    bool is_read = file_read(CLOCK_SOURCE, name, sizeof name);
    errno = saved_errno;
    return is_read && strcmp(name, "tsc") == 0;
#else
    return false;
#endif
}

static enum stage advance(enum stage stage)
{
    if (stage == UNTIMED && !is_trusted())
        return SETTLED;
    uint64_t ticks = tsc_clock_ticks(1);
    int64_t ns = clock_ns(CLOCK_MONOTONIC_RAW); /* the other may be slewing just now */
    bool is_clean = tsc_clock_ticks(1) - ticks < CLEAN_SAMPLE_TICKS;
    /* Over a long gap the machine may have been asleep. */
    if (stage == UNTIMED || counter.first_ticks == 0 || ns - counter.first_ns > NS_PER_SECOND) {
        counter.first_ticks = is_clean ? ticks : 0;
        counter.first_ns = ns;
        return TIMING;
    }
    if (!is_clean || ns - counter.first_ns < TIMING_NS || ticks <= counter.first_ticks)
        return TIMING;
    __uint128_t rate = ((__uint128_t)(ns - counter.first_ns) << 64) / (ticks - counter.first_ticks);
    counter.rate = rate >> 64 ? 0 : (uint64_t)rate;
    return SETTLED;
}

static uint64_t rate_after(enum stage stage)
{
    if (counter.stage == stage && atomic_compare_exchange_strong(&counter.stage, &stage, BUSY))
        counter.stage = advance(stage);
    return counter.rate;
}

uint64_t tsc_clock_rate(void)
{
    return rate_after(TIMING);
}

void tsc_clock_prepare(void)
{
    rate_after(UNTIMED);
}

void tsc_clock_set(struct tsc_clock *clock, uint64_t rate, uint64_t ticks, int64_t ns)
{
    clock->reach = 0;
    atomic_signal_fence(memory_order_seq_cst);
    clock->rate = rate;
    clock->ns_at_no_ticks = ns - tsc_clock_ticks_to_ns(rate, ticks);
    atomic_signal_fence(memory_order_seq_cst);
    clock->ticks = ticks;
    atomic_signal_fence(memory_order_seq_cst);
    clock->reach = rate ? ((uint64_t)TSC_CLOCK_REACH_NS << 32) / (rate >> 32) : TSC_CLOCK_REACH_NS;
}

/* The ticks are taken afterwards, so that an estimate starts behind the clock. The reading is not
 * built on if they were held up, or while the kernel's clock has yet to catch up with the last
 * estimate. */
int64_t tsc_clock_renew_elapsed(struct tsc_clock *clock, int64_t offset_ns)
{
    uint64_t rate = tsc_clock_rate();
    uint64_t before = rate ? tsc_clock_ticks(rate) : 0;
    int64_t ns = clock_ns(CLOCK_MONOTONIC) + offset_ns;
    uint64_t ticks = rate ? tsc_clock_ticks(rate) : 0;
    /* The furthest that an estimate can have got. */
    if (clock->rate && before - clock->ticks >= clock->reach)
        tsc_clock_publish(clock, clock->ns_at_no_ticks +
                                     tsc_clock_ticks_to_ns(rate, clock->ticks + clock->reach));
    else if (clock->rate)
        tsc_clock_publish(clock, clock->ns_at_no_ticks + tsc_clock_ticks_to_ns(rate, before));
    int64_t published = tsc_clock_publish(clock, ns);
    if (rate && ticks - before < CLEAN_SAMPLE_TICKS && published == ns)
        tsc_clock_set(clock, rate, ticks, ns);
    else
        clock->reach = 0;
    return published;
}
