#include "sources/thread_clock.h"

#include <errno.h>
#include <limits.h>
#include <sys/prctl.h>

#include "base/hooks.h"
#include "base/settings.h"

enum { CALLS_WORTH_A_PAGE = 1000, REFUSED = INT_MAX };

_Thread_local struct thread_clock thread_clock __attribute__((tls_model("initial-exec")));

/* A filter of system calls may kill the program for perf_event_open. One that was there when the
 * library was initialised allows for PAPI, which makes that call then. */
static _Atomic bool may_pass_filter;

static void end_thread(void)
{
    thread_clock_release();
    thread_clock.close_calls = REFUSED;
}

/* The mapping keeps the event alive, so no descriptor is held. */
static event_page *map_page(void)
{
    static const struct perf_event_attr nothing = {.type = PERF_TYPE_SOFTWARE,
                                                   .config = PERF_COUNT_SW_DUMMY,
                                                   .exclude_kernel = true,
                                                   .exclude_hv = true};
    hooks_set_exit(EXIT_HOOK_THREAD_CLOCK, end_thread);
    if (!process_mark_set() || hooks_arm_exit(EXIT_HOOK_THREAD_CLOCK) != 0)
        return NULL;
    int descriptor = perf_syscall_open(&nothing, &OWN_THREAD, -1);
    if (descriptor < 0)
        return NULL;
    event_page *page = perf_syscall_map(descriptor);
    perf_syscall_close(descriptor);
    return page;
}

/* A child's time starts from zero. */
static void notice_fork(void)
{
    if (thread_clock.page && !thread_clock_has_page())
        thread_clock = (struct thread_clock){0};
}

void thread_clock_initialise(void)
{
    tsc_clock_prepare();
    may_pass_filter =
        prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0 && settings_choice(SETTING_SOURCE) != SOURCE_SOFTWARE;
}

void thread_clock_prepare(bool is_expected)
{
    notice_fork();
    if (thread_clock.page || thread_clock.close_calls == REFUSED)
        return;
    thread_clock.close_calls = REFUSED; /* which also keeps a handler out */
    atomic_signal_fence(memory_order_seq_cst);
    int saved_errno = errno;
    event_page *page = is_expected || may_pass_filter || prctl(PR_GET_SECCOMP, 0, 0, 0, 0) <= 0
                           ? map_page()
                           : NULL;
    errno = saved_errno;
    if (!page)
        return;
    thread_clock.process = process_mark_get();
    atomic_signal_fence(memory_order_seq_cst);
    thread_clock.page = page;
}

void thread_clock_release(void)
{
    event_page *page = thread_clock_has_page() ? thread_clock.page : NULL;
    thread_clock.page = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    thread_clock = (struct thread_clock){0};
    if (page)
        perf_syscall_unmap(page);
}

static int64_t read_without_page(bool may_map)
{
    int64_t ns = clock_thread_ns();
    if (!may_map || thread_clock.close_calls == REFUSED)
        return ns;
    thread_clock.close_calls += ns - thread_clock.asked_at_ns < TSC_CLOCK_REACH_NS;
    thread_clock.asked_at_ns = ns;
    if (thread_clock.close_calls >= CALLS_WORTH_A_PAGE)
        thread_clock_prepare(false);
    return ns;
}

/* The ticks are taken first, so that an estimate is never behind what another thread may be told.
 * It leads by part of a system call, and so does the value given here, which keeps differences
 * true. */
int64_t thread_clock_renew(bool may_map)
{
    notice_fork();
    if (!thread_clock.page)
        return read_without_page(may_map);
    int64_t estimate;
    if (!thread_clock.tsc.rate && thread_clock_estimate(tsc_clock_ticks(0), &estimate))
        return estimate;
    uint64_t rate = tsc_clock_rate();
    uint32_t version = thread_clock.page->lock;
    uint64_t ticks = tsc_clock_ticks(rate);
    int64_t ns = clock_thread_ns();
    tsc_clock_set(&thread_clock.tsc, rate, ticks, ns);
    thread_clock.version = version;
    return thread_clock_estimate(tsc_clock_ticks(rate), &estimate)
               ? estimate
               : tsc_clock_publish(&thread_clock.tsc, ns);
}
