/* The best ticker is a perf event on the task clock. Where that is refused, a processor-time timer
 * stands in, but it fires only at the scheduler's tick. A wall-clock timer is finer, and is added
 * for as long as the engine can promise to turn it off before the thread makes a system call. */
#include "sources/ticker.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sample_signal.h"
#include "engine/engine.h"
#include "sources/perf_syscall.h"
#include "util/clock.h"

/* A signal costs the thread tens of microseconds. */
enum { SHORTEST_PERIOD_NS = 100000 };

enum timer_tag { TAG_CPU = 0x70617001, TAG_WALL };

static _Thread_local struct ticker *in_burst;

/* The kernel's timers are used directly, because libc's may allocate. */
static int timer_open(clockid_t clock, enum timer_tag tag)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = sample_signal_number(),
                             .sigev_value.sival_int = tag};
    event._sigev_un._tid = gettid();
    int timer;
    return syscall(SYS_timer_create, clock, &event, &timer) == 0 ? timer : -1;
}

static struct timespec span_of(int64_t ns)
{
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

static void timer_set(int timer, int64_t period_ns)
{
    syscall(SYS_timer_settime, timer, 0,
            &(struct itimerspec){span_of(period_ns), span_of(period_ns)}, NULL);
}

static void end_burst(void)
{
    if (in_burst && in_burst->period_ns)
        timer_set(in_burst->wall_timer, 0);
    in_burst = NULL;
}

static void begin_burst(struct ticker *ticker)
{
    if (in_burst || ticker->wall_timer < 0 || !engine_before_next_system_call(end_burst))
        return;
    in_burst = ticker;
    timer_set(ticker->wall_timer, ticker->period_ns);
}

static int open_task_clock(int64_t period_ns)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int descriptor = perf_syscall_open(&attributes, &OWN_THREAD, -1);
    if (descriptor < 0 || (perf_syscall_signal_overflows(descriptor, sample_signal_number()) &&
                           perf_syscall_enable(descriptor, true)))
        return descriptor;
    perf_syscall_close(descriptor);
    return -1;
}

int ticker_start(struct ticker *ticker, int64_t period_ns)
{
    if (period_ns < SHORTEST_PERIOD_NS)
        period_ns = SHORTEST_PERIOD_NS;
    if (ticker->period_ns && ticker->period_ns <= period_ns)
        return PAPI_OK;
    bool was_blocked = sample_signal_block(true);
    ticker_stop(ticker);
    in_burst = NULL;
    int result = PAPI_OK;
    *ticker = (struct ticker){period_ns, open_task_clock(period_ns), -1, -1};
    if (ticker->descriptor < 0) {
        ticker->cpu_timer = timer_open(CLOCK_THREAD_CPUTIME_ID, TAG_CPU);
        if (ticker->cpu_timer < 0) {
            ticker->period_ns = 0;
            result = error_from_errno("cannot create a timer for sampling");
        } else {
            ticker->wall_timer = timer_open(CLOCK_MONOTONIC, TAG_WALL);
            timer_set(ticker->cpu_timer, period_ns);
            begin_burst(ticker);
        }
    }
    sample_signal_block(was_blocked);
    return result;
}

void ticker_stop(struct ticker *ticker)
{
    if (ticker->period_ns == 0)
        return;
    ticker->period_ns = 0;
    if (in_burst == ticker)
        in_burst = NULL;
    if (ticker->descriptor >= 0) {
        perf_syscall_enable(ticker->descriptor,
                            false); /* a child may hold a copy, which would keep it going */
        perf_syscall_close(ticker->descriptor);
    }
    if (ticker->cpu_timer >= 0)
        syscall(SYS_timer_delete, ticker->cpu_timer);
    if (ticker->wall_timer >= 0)
        syscall(SYS_timer_delete, ticker->wall_timer);
}

void ticker_forget_after_fork(struct ticker *ticker)
{
    if (ticker->period_ns && ticker->descriptor >= 0)
        perf_syscall_close(ticker->descriptor);
    ticker->period_ns = 0;
    in_burst = NULL;
}

bool ticker_receive(struct ticker *ticker, const siginfo_t *info)
{
    if (ticker->period_ns == 0)
        return false;
    if (info->si_code != SI_TIMER)
        return info->si_code == POLL_IN && info->si_fd == ticker->descriptor;
    if (info->si_value.sival_int == TAG_CPU)
        begin_burst(ticker);
    return true;
}
