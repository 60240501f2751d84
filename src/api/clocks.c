/* Elapsed time and the thread's processor time. These work before initialisation too. */
#include <stdatomic.h>

#include "api/api.h"
#include "machine/hardware.h"
#include "sources/thread_clock.h"

/* From glibc 2.32 on, which a library that was built for an older one may meet too. */
extern const char has_one_thread __asm__("__libc_single_threaded") __attribute__((weak));

static struct tsc_clock elapsed;

/* Whether that clock may be used: has_one_thread, once it has a rate. One test for both is a
 * measurable part of a call that is little more than one instruction. */
static const char never;
static const char *may_estimate = &never;

/* The time of booting, as of the first call. Programs take real time for the time since then, but
 * an interval must not jump when that clock is set. */
static _Atomic int64_t epoch_ns;

/* Threads compare their times, so they all ask the C library, whose readings keep their order. */
static __attribute__((noinline)) int64_t ask_for_real_ns(void)
{
    if (epoch_ns == 0)
        atomic_compare_exchange_strong(&epoch_ns, &(int64_t){0},
                                       clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC));
    if (!&has_one_thread || !has_one_thread)
        return epoch_ns + clock_ns(CLOCK_MONOTONIC);
    int64_t ns = tsc_clock_renew_elapsed(&elapsed, epoch_ns);
    if (elapsed.rate)
        may_estimate = &has_one_thread;
    return ns;
}

static inline int64_t real_ns(void)
{
    int64_t ns;
    if (__builtin_expect(!*may_estimate, false))
        return ask_for_real_ns();
    if (elapsed.rate == 0)
        __builtin_unreachable();
    return tsc_clock_try(&elapsed, &ns) ? ns : ask_for_real_ns();
}

static int64_t ns_since_boot(void)
{
    int64_t ns = real_ns();
    return ns - epoch_ns;
}

/* Before initialisation the program may not expect perf_event_open. */
static __attribute__((noinline)) int64_t ask_for_thread_ns(void)
{
    return thread_clock_renew(process_level() != PAPI_NOT_INITED);
}

static inline int64_t thread_ns(void)
{
    int64_t ns;
    return __builtin_expect(thread_clock_try(&ns), true) ? ns : ask_for_thread_ns();
}

static long long cycles_of(int64_t (*clock)(void))
{
    int64_t khz = hardware_nominal_khz();
    if (khz == 0)
        return error_set(PAPI_ENOSUPP, "nothing tells this processor's frequency");
    return clock_ns_to_cycles(clock(), khz);
}

long long PAPI_get_real_nsec(void)
{
    return real_ns();
}

long long PAPI_get_real_usec(void)
{
    return real_ns() / 1000;
}

long long PAPI_get_real_cyc(void)
{
    return cycles_of(ns_since_boot);
}

long long PAPI_get_virt_nsec(void)
{
    return thread_ns();
}

long long PAPI_get_virt_usec(void)
{
    return thread_ns() / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return cycles_of(thread_ns);
}
