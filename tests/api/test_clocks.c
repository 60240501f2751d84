/* The clocks that are read without a system call, against the kernel's. Each test runs in a child,
 * which learns about the time-stamp counter afresh. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "support/measure.h"
#include "support/process.h"

/* The promise is 0.1% and 20 us; the second alone is checked. */
enum { SLACK_NS = 20000, WARMING_CALLS = 20000 };

static _Thread_local long thread_clock_requests;

/* In place of the C library's, to see how often the library asks. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    thread_clock_requests += clock == CLOCK_THREAD_CPUTIME_ID;
    return (int)syscall(SYS_clock_gettime, clock, time);
}

static long long kernels_ns(clockid_t clock)
{
    struct timespec now;
    syscall(SYS_clock_gettime, clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void (*scenario)(void);

static void initialise_and_run(void)
{
    start_library(NULL);
    scenario();
}

static void in_fresh_process(void (*test)(void))
{
    scenario = test;
    in_child(initialise_and_run);
}

static void warm_up(void)
{
    for (int i = 0; i < WARMING_CALLS; i++)
        PAPI_get_virt_nsec();
}

/* Reads in bursts, with `between` after each: the clock, and a set of the task clock. */
static void follow_the_kernel(void (*between)(int round), int rounds)
{
    long long last = 0, last_value = 0, value;
    int set = set_of("perf::TASK-CLOCK");
    warm_up();
    long long earliest_start = kernels_ns(CLOCK_THREAD_CPUTIME_ID);
    assert_ok(PAPI_start(set));
    long long latest_start = kernels_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int round = 0; round < rounds; round++) {
        long long before = kernels_ns(CLOCK_THREAD_CPUTIME_ID), first = PAPI_get_virt_nsec();
        for (int i = 0; i <= round % 200; i++) {
            long long now = PAPI_get_virt_nsec();
            assert_ok(PAPI_read(set, &value));
            assert_true(now >= last && value >= last_value);
            last = now;
            last_value = value;
        }
        long long after = kernels_ns(CLOCK_THREAD_CPUTIME_ID);
        assert_true(first >= before - SLACK_NS && last <= after + SLACK_NS);
        assert_true(value >= before - latest_start - SLACK_NS);
        assert_true(value <= after - earliest_start + SLACK_NS);
        between(round);
    }
    assert_ok(PAPI_stop(set, &value));
    assert_true(value >= last_value);
    destroy_set(set);
}

static void sleep_a_little(int round)
{
    nanosleep(&(struct timespec){0, round % 7 * 30000L}, NULL);
}

static cpu_set_t allowed;

static void move_on(int round)
{
    cpu_set_t one;
    int cpu = sched_getcpu();
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (round % 3 == 0)
        assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
}

static void sometimes_yield(int round)
{
    if (round % 50 == 0)
        sched_yield();
}

static void *contend(void *unused)
{
    follow_the_kernel(sometimes_yield, 3000);
    return unused;
}

static void through_everything(void)
{
    pthread_t rivals[3];
    follow_the_kernel(sleep_a_little, 500);
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    follow_the_kernel(move_on, 1000);
    /* They inherit the one processor that this thread is now bound to. */
    for (size_t i = 0; i < sizeof rivals / sizeof *rivals; i++)
        assert_int_equal(pthread_create(&rivals[i], NULL, contend, NULL), 0);
    for (size_t i = 0; i < sizeof rivals / sizeof *rivals; i++)
        pthread_join(rivals[i], NULL);
}

TEST(thread_time_is_the_kernels_across_sleeps_moves_and_contention)
{
    in_fresh_process(through_everything);
}

TEST(and_where_the_kernel_does_not_keep_time_by_the_processors_counter)
{
    setenv("PAPILLON_SYSROOT", "/nonexistent", 1);
    in_fresh_process(through_everything);
    unsetenv("PAPILLON_SYSROOT");
}

static void in_a_container(void)
{
    refuse_perf_events();
    follow_the_kernel(sleep_a_little, 200);
    thread_clock_requests = 0;
    warm_up();
    assert_int_equal(thread_clock_requests, WARMING_CALLS);
}

TEST(where_perf_events_are_refused_each_reading_is_the_kernels)
{
    in_fresh_process(in_a_container);
}

static void count_requests(void)
{
    long long value;
    int sets[] = {set_of("perf::TASK-CLOCK"), set_of("PAPI_TOT_CYC"),
                  set_of("PAPI_TOT_CYC perf::CPU-CLOCK")};
    warm_up();
    thread_clock_requests = 0;
    warm_up();
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        long long values[2];
        assert_ok(PAPI_start(sets[i]));
        for (int call = 0; call < WARMING_CALLS; call++)
            assert_ok(PAPI_read(sets[i], i < 2 ? &value : values));
    }
    assert_in_range(thread_clock_requests, 1, WARMING_CALLS);
}

TEST(elsewhere_few_readings_ask_the_kernel)
{
    if (!perf_events_work())
        skip_because("perf_event_open is refused here");
    if (IS_SANITIZED)
        skip_because("a sanitizer puts such gaps between readings that they ask the kernel");
    in_fresh_process(count_requests);
}

enum { RIVALS_WORK_NS = 5000 };

static void *work_and_yield(void *is_done)
{
    while (!*(_Atomic bool *)is_done) {
        for (long long start = kernels_ns(CLOCK_MONOTONIC);
             kernels_ns(CLOCK_MONOTONIC) < start + RIVALS_WORK_NS;)
            continue;
        sched_yield();
    }
    return NULL;
}

/* The rival's turns are shorter than the slack, so only the sum shows who was charged. */
static void yield_to_a_rival(void)
{
    enum { ROUNDS = 2000 };
    _Atomic bool is_done = false;
    pthread_t rival;
    int overcharged = 0;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    move_on(0);
    warm_up();
    assert_int_equal(pthread_create(&rival, NULL, work_and_yield, &is_done), 0);
    for (int round = 0; round < ROUNDS; round++) {
        long long kernels = -kernels_ns(CLOCK_THREAD_CPUTIME_ID), own = -PAPI_get_virt_nsec();
        sched_yield();
        own += PAPI_get_virt_nsec();
        kernels += kernels_ns(CLOCK_THREAD_CPUTIME_ID);
        overcharged += own > kernels + RIVALS_WORK_NS / 2;
    }
    is_done = true;
    pthread_join(rival, NULL);
    assert_in_range(overcharged, 0, ROUNDS / 20);
}

TEST(even_a_brief_switch_is_not_charged_to_the_thread)
{
    in_fresh_process(yield_to_a_rival);
}

static bool starts_from_zero(void)
{
    long long own = PAPI_get_virt_nsec();
    return own <= kernels_ns(CLOCK_THREAD_CPUTIME_ID) + SLACK_NS;
}

static void check_in_a_child(void)
{
    assert_true(starts_from_zero());
    follow_the_kernel(sleep_a_little, 100);
}

static void fork_in_both_ways(void)
{
    int set = set_of("perf::TASK-CLOCK");
    spin(50);
    assert_ok(PAPI_start(set));
    warm_up();
    in_child(check_in_a_child);
    warm_up();
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        syscall(SYS_exit, !starts_from_zero() || PAPI_read(set, &(long long){0}) != PAPI_ECLOST);
    assert_child_succeeds(child);
    follow_the_kernel(sleep_a_little, 100);
}

TEST(a_child_has_its_own_time_even_if_no_fork_handler_ran)
{
    in_fresh_process(fork_in_both_ways);
}

static void read_in_handler(int signal)
{
    (void)signal;
    PAPI_get_virt_nsec(); // NOLINT(bugprone-signal-handler)
}

static void do_nothing(int round)
{
    (void)round;
}

static void under_a_storm_of_signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = read_in_handler, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    follow_the_kernel(do_nothing, 5000);
}

TEST(handlers_may_read_the_clock_too)
{
    in_fresh_process(under_a_storm_of_signals);
}

static int resettable;

static void reset_in_handler(int signal)
{
    (void)signal;
    PAPI_reset(resettable);                 // NOLINT(bugprone-signal-handler)
    PAPI_read(resettable, &(long long){0}); // NOLINT(bugprone-signal-handler)
}

static void read_while_handlers_reset(void)
{
    long long value, least = 0;
    resettable = set_of("perf::TASK-CLOCK");
    assert_ok(PAPI_start(resettable));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = reset_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (long long end = PAPI_get_virt_usec() + 200000; PAPI_get_virt_usec() < end;) {
        PAPI_read(resettable, &value);
        least = value < least ? value : least;
    }
    assert_int_equal(least, 0);
}

TEST(a_handlers_reset_does_not_make_a_reading_negative)
{
    in_fresh_process(read_while_handlers_reset);
}

static void enter_a_sandbox(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                           &(struct sock_fprog){sizeof rules / sizeof *rules, rules}),
                     0);
    for (int i = 0; i < WARMING_CALLS; i++)
        assert_true(PAPI_get_virt_nsec() > 0 && PAPI_get_real_nsec() > 0);
    syscall(SYS_exit_group, 0);
}

TEST(the_clocks_open_nothing_in_a_sandbox_that_came_after_initialisation)
{
    in_fresh_process(enter_a_sandbox);
}

static void follow_real_time(void)
{
    long long last = 0, before = kernels_ns(CLOCK_MONOTONIC), first = PAPI_get_real_nsec();
    long long most_offset = first - before, least_offset = first - kernels_ns(CLOCK_MONOTONIC);
    for (int round = 0; round < 2000; round++) {
        before = kernels_ns(CLOCK_MONOTONIC);
        for (int i = 0; i <= round % 200; i++) {
            long long now = PAPI_get_real_nsec();
            assert_true(now >= last);
            last = now;
        }
        assert_in_range(last, before + least_offset - 1000,
                        kernels_ns(CLOCK_MONOTONIC) + most_offset + 1000);
        if (round % 100 == 0)
            sleep_a_little(round);
    }
}

TEST(real_time_is_within_a_microsecond_of_the_kernels)
{
    in_fresh_process(follow_real_time);
}

static void *reset_set(void *set)
{
    return (void *)(intptr_t)PAPI_reset(*(int *)set);
}

TEST(another_threads_reset_is_seen_at_once)
{
    long long value;
    pthread_t other;
    void *result;
    int set = set_of("perf::TASK-CLOCK");
    assert_ok(PAPI_start(set));
    spin(30);
    long long before = kernels_ns(CLOCK_THREAD_CPUTIME_ID);
    assert_int_equal(pthread_create(&other, NULL, reset_set, &set), 0);
    pthread_join(other, &result);
    assert_null(result);
    for (int i = 0; i < 10; i++) {
        PAPI_get_virt_nsec();
        assert_ok(PAPI_read(set, &value));
        assert_in_range(value, 0, kernels_ns(CLOCK_THREAD_CPUTIME_ID) - before + SLACK_NS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thread_time_is_the_kernels_across_sleeps_moves_and_contention),
        cmocka_unit_test(and_where_the_kernel_does_not_keep_time_by_the_processors_counter),
        cmocka_unit_test(where_perf_events_are_refused_each_reading_is_the_kernels),
        cmocka_unit_test(elsewhere_few_readings_ask_the_kernel),
        cmocka_unit_test(even_a_brief_switch_is_not_charged_to_the_thread),
        cmocka_unit_test(a_child_has_its_own_time_even_if_no_fork_handler_ran),
        cmocka_unit_test(handlers_may_read_the_clock_too),
        cmocka_unit_test(real_time_is_within_a_microsecond_of_the_kernels),
        cmocka_unit_test(a_handlers_reset_does_not_make_a_reading_negative),
        cmocka_unit_test(the_clocks_open_nothing_in_a_sandbox_that_came_after_initialisation),
        LIBRARY_TEST(another_threads_reset_is_seen_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
