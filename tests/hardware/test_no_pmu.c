/* What still works on a machine with no PMU, and in a container that refuses perf_event_open. */
#include <stdlib.h>
#include <string.h>

#include "hardware/rig.h"

enum { SPIN_MS = 200 };

static void spin_a_while(void)
{
    spin(SPIN_MS);
}

static long long cycles_in(long long ns)
{
    return (long long)((double)ns * PAPI_get_hardware_info()->mhz / 1000);
}

static void check_clocks(void)
{
    assert_between(PAPI_get_hardware_info()->clock_mhz, 10, 20000);
    long long start = thread_ns(), real = PAPI_get_real_cyc(), own = PAPI_get_virt_cyc();
    assert_true(real > 0 && own > 0);
    spin(20);
    own = PAPI_get_virt_cyc() - own;
    real = PAPI_get_real_cyc() - real;
    assert_between(own, cycles_in(19 * MILLION), cycles_in(thread_ns() - start) * 101 / 100);
    assert_true(real >= cycles_in(19 * MILLION));
}

static void check_cycles_and_kernel_events(void)
{
    long long values[3];
    int set = set_of("PAPI_REF_CYC perf::PAGE-FAULTS perf::TASK-CLOCK");
    long long start = thread_ns();
    assert_ok(PAPI_start(set));
    touch_fresh_pages(1000);
    /* This ends the stretch for which ticks in the kernel speak. On a busy machine they are few. */
    spin(5);
    assert_ok(PAPI_read(set, values));
    spin(20);
    assert_ok(PAPI_stop(set, values));
    /* The kernel's part is known only to within its ticks. */
    assert_between(values[0], cycles_in(MILLION), cycles_in(thread_ns() - start) * 101 / 100);
    assert_between(values[1], 1000, 1900);
    assert_true(values[2] >= 19 * MILLION);
    assert_string_equal(origin_at(set, 0), "estimated");
    assert_string_equal(origin_at(set, 1), "kernel");
}

static volatile long samples;

static void note_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    samples++;
}

/* Several thresholds after the last tick are not delivered, and ticks may be a scheduler's period
 * apart. */
static void check_overflow(void)
{
    long long value;
    int set = set_of("PAPI_TOT_CYC");
    samples = 0;
    assert_ok(PAPI_overflow(set, PAPI_TOT_CYC, MILLION, 0, note_sample));
    measure(set, spin_a_while, &value);
    assert_between(samples, value / MILLION / 2 + 1, value / MILLION);
}

static void loop_a_while(void)
{
    for (long long end = thread_ns() + SPIN_MS * MILLION; thread_ns() < end;)
        run_instructions(5 * MILLION);
}

static void check_profile(void)
{
    long long value, in_loop = profile_loop(loop_a_while, &value);
    assert_between(in_loop, value / MILLION / 2 + 1, value / MILLION);
}

static void check_everything(void)
{
    check_clocks();
    check_cycles_and_kernel_events();
    check_overflow();
    check_profile();
}

static void add_cycles_aloud(void)
{
    unsetenv("PAPILLON_QUIET");
    refuse_perf_events();
    restart_library("auto");
    measure(set_of("PAPI_TOT_CYC"), only_return, NULL);
}

/* This comes first, as a process gives the notice only once. */
TEST(the_notice_promises_only_what_this_build_can_do)
{
    char said[1024];
    stderr_of(add_cycles_aloud, said, sizeof said);
    assert_contains(said, "cycles are estimated");
    restart_library("software");
    assert_int_equal(strstr(said, "instructions are counted") != NULL,
                     PAPI_query_event(PAPI_TOT_INS) == PAPI_OK);
}

TEST(cycles_kernel_events_and_sampling_work_with_no_pmu)
{
    if (is_emulated_without_pmu())
        assert_false(pmu_counts());
    else if (can_open((struct perf_event_attr){.config = PERF_COUNT_HW_CPU_CYCLES}, -1))
        skip_because("this machine has a PMU");
    check_everything();
}

static void check_everything_in_a_container(void)
{
    refuse_perf_events();
    restart_library("auto");
    check_everything();
}

TEST(they_work_where_perf_event_open_is_refused)
{
    in_child(check_everything_in_a_container);
}

/* An instruction takes 2 ns there, and the loop that is timed has two of its own for every 288. */
TEST(a_guest_that_states_no_frequency_has_it_measured)
{
    if (!is_emulated_without_pmu())
        skip_because("only the emulated machine of `make test-pmu` has a known clock rate");
    assert_between(PAPI_get_hardware_info()->clock_mhz, 495, 500);
}

TEST(with_neither_a_pmu_nor_the_engine_instructions_are_refused)
{
    if (!is_emulated_without_pmu())
        skip_because("only the emulated machine of `make test-pmu` is known to have neither");
    assert_fails(PAPI_add_event(set_of(""), PAPI_TOT_INS), PAPI_ENOEVNT, "PMU");
}

/* The tests of a PMU rely on this, and most machines skip those. */
TEST(the_engine_agrees_on_the_length_of_the_loop)
{
    long long shorter, longer;
    restart_library("software");
    need_event("PAPI_TOT_INS");
    int set = set_of("PAPI_TOT_INS");
    measure_loop(set, MILLION, &shorter);
    measure_loop(set, 3 * MILLION, &longer);
    assert_int_equal(longer - shorter, 2 * MILLION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HARDWARE_TEST(the_notice_promises_only_what_this_build_can_do),
        HARDWARE_TEST(cycles_kernel_events_and_sampling_work_with_no_pmu),
        HARDWARE_TEST(they_work_where_perf_event_open_is_refused),
        HARDWARE_TEST(a_guest_that_states_no_frequency_has_it_measured),
        HARDWARE_TEST(with_neither_a_pmu_nor_the_engine_instructions_are_refused),
        HARDWARE_TEST(the_engine_agrees_on_the_length_of_the_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
