/* Overflow and profiles on time and on the kernel's events. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>

#include "support/measure.h"
#include "support/process.h"

static volatile long samples, samples_in_spin;
static volatile long long vectors;

static void note_sample(int set, void *address, long long vector, void *context)
{
    (void)set;
    samples += context != NULL;
    samples_in_spin += (uintptr_t)address - (uintptr_t)spin < 512;
    vectors |= vector;
    errno = EDOM;
}

static int sampled_set(const char *names, const char *sampled, int threshold, int flags)
{
    int set = set_of(names);
    assert_ok(PAPI_overflow(set, code_of(sampled), threshold, flags, note_sample));
    samples = samples_in_spin = 0;
    vectors = 0;
    return set;
}

static void touch_4000_pages(void)
{
    touch_fresh_pages(4000);
}

TEST(each_threshold_of_page_faults_calls_the_handler_once)
{
    long long values[2];
    int position = -1, number = 4, set_state = 0;
    if (!perf_events_work())
        skip_because("perf_event_open is refused here, so faults are only polled");
    int set = sampled_set("perf::TASK-CLOCK perf::PAGE-FAULTS", "perf::PAGE-FAULTS", 300, 0);
    assert_ok(PAPI_state(set, &set_state));
    assert_int_equal(set_state, PAPI_STOPPED | PAPI_OVERFLOWING);
    for (int run = 0; run < 3; run++) {
        samples = 0;
        measure(set, touch_4000_pages, values);
        assert_in_range(values[1], 4000, 4190);
        assert_int_equal(samples, 13);
    }
    assert_ok(PAPI_get_overflow_event_index(set, vectors, &position, &number));
    assert_true(number == 1 && position == 1);

    assert_ok(PAPI_overflow(set, code_of("perf::PAGE-FAULTS"), 0, 0, NULL));
    measure(set, touch_4000_pages, values);
    assert_int_equal(samples, 13);
}

static void spin_a_while(void)
{
    errno = 0;
    spin(200);
    assert_int_equal(errno, 0);
}

/* Several thresholds after the last tick are not delivered. Without perf events the ticks are the
 * scheduler's, and on a busy machine a thread may be away for many of them in a row. */
static void assert_samples_time(const char *names, const char *sampled, int threshold, int flags)
{
    long long values[2];
    int set = sampled_set(names, sampled, threshold, flags);
    measure(set, spin_a_while, values);
    long long due = values[0] / threshold;
    assert_in_range(samples, perf_events_work() ? due - due / 20 : due / 2, due);
    assert_true(samples_in_spin > samples / 2);
    destroy_set(set);
}

static void sample_time_in_every_way(void)
{
    assert_samples_time("perf::TASK-CLOCK", "perf::TASK-CLOCK", 1000000, 0);
    assert_samples_time("perf::TASK-CLOCK", "perf::TASK-CLOCK", 20000, PAPI_OVERFLOW_FORCE_SW);
    if (HAS_ENGINE || PAPI_query_event(PAPI_TOT_CYC) == PAPI_OK)
        assert_samples_time("PAPI_TOT_CYC", "PAPI_TOT_CYC", 1000000, 0);
    if (HAS_ENGINE)
        assert_samples_time("PAPI_TOT_CYC PAPI_TOT_INS", "PAPI_TOT_CYC", 1000000, 0);
}

static void sample_time_in_a_container(void)
{
    refuse_perf_events();
    sample_time_in_every_way();
}

TEST(time_is_sampled_at_the_applications_own_addresses)
{
    sample_time_in_every_way();
    in_child(sample_time_in_a_container);
}

static void stop_just_after_a_threshold(void)
{
    enum { THRESHOLD = 50000000 };
    long long value = 0;
    refuse_perf_events(); /* so that ticks are far apart */
    int set = sampled_set("perf::TASK-CLOCK", "perf::TASK-CLOCK", THRESHOLD, 0);
    assert_ok(PAPI_start(set));
    while (value < THRESHOLD)
        assert_ok(PAPI_read(set, &value));
    assert_ok(PAPI_stop(set, &value));
    assert_int_equal(samples, 1);
}

TEST(a_threshold_after_the_last_tick_is_delivered_at_the_stop)
{
    in_child(stop_just_after_a_threshold);
}

static void work_and_sleep(void)
{
    for (int i = 0; i < 40; i++) {
        spin(3);
        assert_int_equal(nanosleep(&(struct timespec){0, 2000000}, NULL), 0);
    }
}

static void sleep_while_sampled(void)
{
    long long values[2];
    const char *names = PAPI_query_event(PAPI_TOT_INS) == PAPI_OK ? "perf::TASK-CLOCK PAPI_TOT_INS"
                                                                  : "perf::TASK-CLOCK";
    measure(sampled_set(names, "perf::TASK-CLOCK", 100000, 0), work_and_sleep, values);
    assert_true(samples > 100);
    measure(sampled_set("perf::TASK-CLOCK", "perf::TASK-CLOCK", 100000, 0), work_and_sleep, values);
    assert_true(samples > 100);
    measure(sampled_set("perf::CS", "perf::CS", 1, 0), work_and_sleep, values);
    assert_true(samples > 10);
}

static void sleep_in_a_container(void)
{
    refuse_perf_events();
    sleep_while_sampled();
}

TEST(sampling_never_cuts_a_sleep_short)
{
    sleep_while_sampled();
    in_child(sleep_in_a_container);
}

static volatile sig_atomic_t own_signals[NSIG];

static void count_own_signal(int signal)
{
    own_signals[signal]++;
}

/* On a busy machine the kernel's ticks may miss a thread for long, and ITIMER_PROF goes by them. */
static void spin_for_both_signals(void)
{
    for (int turn = 0; turn < 20 && (samples <= 50 || own_signals[SIGPROF] <= 5); turn++)
        spin_a_while();
}

static void sample_beside_own_signals(void)
{
    long long value;
    struct sigaction action;
    signal(SIGPROF, count_own_signal);
    signal(SIGURG, count_own_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    measure(sampled_set("perf::TASK-CLOCK", "perf::TASK-CLOCK", 1000000, 0), spin_for_both_signals,
            &value);
    assert_true(samples > 50 && own_signals[SIGPROF] > 5 && own_signals[SIGURG] == 0);

    signal(SIGSTKFLT, count_own_signal);
    assert_fails(PAPI_start(sampled_set("perf::TASK-CLOCK", "perf::TASK-CLOCK", 1000000, 0)),
                 PAPI_ECNFLCT, "SIGURG");
    PAPI_shutdown();
    sigaction(SIGSTKFLT, NULL, &action);
    assert_true(action.sa_handler == count_own_signal);
}

TEST(the_applications_signals_and_timers_are_left_alone)
{
    in_child(sample_beside_own_signals);
}

static void *sample_with_signals_blocked(void *unused)
{
    sigset_t all, after;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    assert_samples_time("perf::TASK-CLOCK", "perf::TASK-CLOCK", 1000000, 0);
    pthread_sigmask(SIG_BLOCK, NULL, &after);
    assert_true(sigismember(&after, SIGURG));
    return unused;
}

TEST(a_thread_that_blocks_every_signal_is_sampled_too)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sample_with_signals_blocked, NULL);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void restart_from_handler(int set, void *address, long long vector, void *context)
{
    (void)address, (void)vector, (void)context;
    long long values[2];
    assert_ok(PAPI_stop(set, values));
    assert_true(values[0] >= 5000000);
    if (++samples < 5)
        assert_ok(PAPI_start(set));
}

TEST(a_handler_may_stop_and_start_its_set)
{
    int set = set_of(PAPI_query_event(PAPI_TOT_INS) == PAPI_OK ? "perf::TASK-CLOCK PAPI_TOT_INS"
                                                               : "perf::TASK-CLOCK");
    assert_ok(PAPI_overflow(set, code_of("perf::TASK-CLOCK"), 5000000, 0, restart_from_handler));
    samples = 0;
    assert_ok(PAPI_start(set));
    for (int i = 0; i < 200 && samples < 5; i++)
        spin(10);
    spin(30);
    assert_int_equal(samples, 5);
    assert_fails(PAPI_stop(set, NULL), PAPI_ENOTRUN, "not running");
}

static void slow_handler(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    samples++;
    for (long long end = thread_ns() + 30000; thread_ns() < end;)
        continue;
}

static void fixed_work(void)
{
    for (volatile int i = 0; i < 20000000; i++)
        continue;
}

TEST(a_handler_that_costs_more_than_its_threshold_lets_the_program_finish)
{
    long long value;
    int set = set_of("perf::TASK-CLOCK");
    samples = 0;
    assert_ok(PAPI_overflow(set, code_of("perf::TASK-CLOCK"), 10000, 0, slow_handler));
    measure(set, fixed_work, &value);
    assert_in_range(samples, 1, value / 30000);
}

static int interrupted_code;

static void name_the_event(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    char name[PAPI_MAX_STR_LEN];
    samples += PAPI_event_code_to_name(interrupted_code, name) == PAPI_OK;
}

static void name_events_while_sampled(void)
{
    char name[PAPI_MAX_STR_LEN];
    int set = sampled_set("perf::TASK-CLOCK", "perf::TASK-CLOCK", 100000, 0);
    interrupted_code = code_of("perf::TASK-CLOCK");
    assert_ok(PAPI_overflow(set, interrupted_code, 100000, 0, name_the_event));
    long wanted = perf_events_work() ? 2000 : 100;
    assert_ok(PAPI_start(set));
    while (samples < wanted)
        assert_ok(PAPI_event_code_to_name(interrupted_code, name));
    assert_ok(PAPI_stop(set, NULL));
}

TEST(a_handler_may_make_the_call_that_it_interrupts)
{
    in_child(name_events_while_sampled);
}

static void reset_the_set(int set, void *address, long long vector, void *context)
{
    (void)address, (void)vector, (void)context;
    samples += PAPI_reset(set) == PAPI_OK;
}

TEST(a_handler_that_resets_its_set_never_makes_a_reading_negative)
{
    long long value = 0;
    int set = sampled_set("perf::TASK-CLOCK", "perf::TASK-CLOCK", 100000, 0);
    assert_ok(PAPI_overflow(set, code_of("perf::TASK-CLOCK"), 100000, 0, reset_the_set));
    long wanted = perf_events_work() ? 2000 : 100;
    assert_ok(PAPI_start(set));
    while (samples < wanted && value >= 0)
        assert_ok(PAPI_read(set, &value));
    assert_true(value >= 0);
}

TEST(no_counter_is_ever_set_to_send_sigio)
{
    sampled_set("perf::PAGE-FAULTS", "perf::PAGE-FAULTS", 1, 0);
    for (int descriptor = 3; descriptor < 256; descriptor++) {
        int flags = fcntl(descriptor, F_GETFL);
        assert_false(flags >= 0 && (flags & O_ASYNC) && fcntl(descriptor, F_GETSIG) == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(each_threshold_of_page_faults_calls_the_handler_once),
        LIBRARY_TEST(time_is_sampled_at_the_applications_own_addresses),
        LIBRARY_TEST(a_threshold_after_the_last_tick_is_delivered_at_the_stop),
        LIBRARY_TEST(sampling_never_cuts_a_sleep_short),
        LIBRARY_TEST(the_applications_signals_and_timers_are_left_alone),
        LIBRARY_TEST(a_thread_that_blocks_every_signal_is_sampled_too),
        LIBRARY_TEST(a_handler_may_stop_and_start_its_set),
        LIBRARY_TEST(a_handler_that_costs_more_than_its_threshold_lets_the_program_finish),
        LIBRARY_TEST(a_handler_may_make_the_call_that_it_interrupts),
        LIBRARY_TEST(a_handler_that_resets_its_set_never_makes_a_reading_negative),
        LIBRARY_TEST(no_counter_is_ever_set_to_send_sigio),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
