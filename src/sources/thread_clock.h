/* The calling thread's processor time, as CLOCK_THREAD_CPUTIME_ID gives it, mostly with no system
 * call. While a thread keeps its processor, its time passes as any other; and the kernel changes a
 * word in a perf event's page each time that it gives the thread a processor. Without such a page,
 * every reading is the kernel's. Usable in a signal handler. */
#ifndef SOURCES_THREAD_CLOCK_H
#define SOURCES_THREAD_CLOCK_H

#include "base/process_mark.h"
#include "base/tsc_clock.h"
#include "sources/perf_syscall.h"

struct thread_clock {
    struct tsc_clock tsc;
    event_page *page;
    uint32_t version;     /* of the page, at the last real reading */
    unsigned process;     /* that mapped the page */
    unsigned close_calls; /* while it has no page */
    int64_t asked_at_ns;
};

extern _Thread_local struct thread_clock thread_clock
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

static inline bool thread_clock_has_page(void)
{
    return __builtin_expect(thread_clock.page && process_mark_get() == thread_clock.process, true);
}

/* False if the kernel must be asked. */
static inline bool thread_clock_estimate(uint64_t ticks, int64_t *ns)
{
    if (!tsc_clock_estimate(&thread_clock.tsc, thread_clock.tsc.rate, ticks, ns) ||
        !thread_clock_has_page() ||
        __builtin_expect(thread_clock.page->lock != thread_clock.version, false))
        return false;
    *ns = tsc_clock_publish(&thread_clock.tsc, *ns);
    return true;
}

/* For when thread_clock_try fails. A thread that keeps asking in quick succession gets a page, if
 * `may_map`. */
int64_t thread_clock_renew(bool may_map);

/* Only by the time-stamp counter, so that it calls nothing. */
static inline bool thread_clock_try(int64_t *ns)
{
    return thread_clock.tsc.rate &&
           thread_clock_estimate(tsc_clock_ticks(thread_clock.tsc.rate), ns);
}

static inline int64_t thread_clock_ns(void)
{
    int64_t ns;
    return thread_clock_try(&ns) ? ns : thread_clock_renew(true);
}

/* With the library. */
void thread_clock_initialise(void);

/* Gets the page now, since a machine's first perf event can take 10 ms. `is_expected` if the
 * program has asked for a perf event. */
void thread_clock_prepare(bool is_expected);

/* Gives up the calling thread's page. That is also done when a thread ends. */
void thread_clock_release(void);

#endif
