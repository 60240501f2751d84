/* Events that take turns on the counters. */
#include <sys/syscall.h>
#include <unistd.h>

#include "hardware/rig.h"

/* More than any PMU has counters. Instructions come first, and cycles last. */
enum { FILLERS = 24, EVENTS = FILLERS + 2, CYCLES = EVENTS - 1 };

static int multiplexed_set(int fillers)
{
    int set = set_of("");
    assert_ok(PAPI_multiplex_init());
    assert_ok(PAPI_assign_eventset_component(set, 0));
    assert_ok(PAPI_set_multiplex(set));
    assert_ok(PAPI_add_event(set, PAPI_TOT_INS));
    for (int i = 0; i < fillers; i++)
        assert_ok(add_filler(set, i));
    assert_ok(PAPI_add_event(set, PAPI_TOT_CYC));
    return set;
}

/* Enough for every event to have a turn or two, at one turn for each tick of the scheduler. */
static long long one_rotation(void)
{
    return is_emulated() ? 100 * MILLION : 1500 * MILLION;
}

static void assert_near_the_truth(const long long *values, long long instructions)
{
    long long error = instructions * (is_emulated() ? 2 : 30) / 100;
    assert_between(values[0], instructions - error, instructions + error);
    if (is_emulated())
        assert_between(values[CYCLES], 2 * (instructions - error), 2 * (instructions + error));
    else
        assert_cycles(values[CYCLES], instructions);
    for (int i = 0; i < EVENTS; i++)
        assert_between(values[i], 0, instructions * 10);
}

PMU_TEST(values_are_near_the_truth_and_flagged)
{
    long long values[EVENTS];
    int set = multiplexed_set(FILLERS);
    for (int run = 0; run < 2; run++) {
        measure_loop(set, 2 * one_rotation(), values);
        assert_near_the_truth(values, 2 * one_rotation());
        for (int i = 0; i < CYCLES; i++)
            assert_string_equal(origin_at(set, i), "hardware, scaled");
    }
}

PMU_TEST(events_that_all_fit_are_exact_and_not_flagged)
{
    long long values[2];
    int set = multiplexed_set(0);
    measure_loop(set, 30 * MILLION, values);
    assert_instructions(values[0], 30 * MILLION);
    assert_cycles(values[1], 30 * MILLION);
    assert_string_equal(origin_at(set, 0), "hardware");
    assert_string_equal(origin_at(set, 1), "hardware");
}

/* Time in the kernel adds next to no user instructions, so an estimate that was made during the
 * loop proves too high at the event's next turn. */
static void stay_in_the_kernel(long milliseconds)
{
    for (long long end = thread_ns() + milliseconds * MILLION; thread_ns() < end;)
        syscall(SYS_getppid);
}

PMU_TEST(values_never_decrease)
{
    long long last[EVENTS] = {0}, now[EVENTS];
    int set = multiplexed_set(FILLERS);
    assert_ok(PAPI_start(set));
    run_instructions(one_rotation());
    for (int step = 0; step < 60; step++) {
        assert_ok(PAPI_read(set, now));
        for (int i = 0; i < EVENTS; i++) {
            assert_between(now[i], last[i], 100 * one_rotation());
            last[i] = now[i];
        }
        stay_in_the_kernel(2);
    }
    assert_ok(PAPI_stop(set, now));
    for (int i = 0; i < EVENTS; i++)
        assert_true(now[i] >= last[i]);
}

PMU_TEST(a_read_before_an_events_first_turn_is_an_error)
{
    long long values[EVENTS];
    int set = multiplexed_set(FILLERS);
    assert_ok(PAPI_start(set));
    assert_int_equal(PAPI_read(set, values), PAPI_ECNFLCT);
    run_instructions(one_rotation());
    assert_ok(PAPI_stop(set, values));
    assert_near_the_truth(values, one_rotation());
}

/* A moment on the PMU inside PAPI_start is no sample of the region. */
PMU_TEST(a_region_too_short_for_every_turn_is_right_or_an_error)
{
    long long values[EVENTS];
    need_emulator();
    int set = multiplexed_set(FILLERS);
    for (int run = 0; run < 4; run++) {
        assert_ok(PAPI_start(set));
        run_instructions(2 * MILLION);
        int result = PAPI_stop(set, values);
        if (result == PAPI_ECNFLCT)
            continue;
        assert_ok(result);
        assert_between(values[0], MILLION, 3 * MILLION);
        assert_between(values[CYCLES], 2 * MILLION, 6 * MILLION);
    }
}

PMU_TEST(a_reset_straight_after_the_start_works)
{
    long long values[EVENTS];
    int set = multiplexed_set(FILLERS);
    assert_ok(PAPI_start(set));
    assert_ok(PAPI_reset(set));
    run_instructions(one_rotation());
    assert_ok(PAPI_stop(set, values));
    assert_near_the_truth(values, one_rotation());
}

PMU_TEST(reset_and_accum_measure_from_that_moment)
{
    long long sums[EVENTS] = {0}, values[EVENTS];
    int set = multiplexed_set(FILLERS);
    assert_ok(PAPI_start(set));
    run_instructions(one_rotation());
    assert_ok(PAPI_reset(set));
    run_instructions(one_rotation());
    assert_ok(PAPI_accum(set, sums));
    run_instructions(one_rotation());
    assert_ok(PAPI_stop(set, values));
    assert_near_the_truth(sums, one_rotation());
    assert_near_the_truth(values, one_rotation());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILLER_TEST(values_are_near_the_truth_and_flagged),
        FILLER_TEST(events_that_all_fit_are_exact_and_not_flagged),
        FILLER_TEST(values_never_decrease),
        FILLER_TEST(a_read_before_an_events_first_turn_is_an_error),
        FILLER_TEST(a_region_too_short_for_every_turn_is_right_or_an_error),
        FILLER_TEST(a_reset_straight_after_the_start_works),
        FILLER_TEST(reset_and_accum_measure_from_that_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
