/* Sets that want more counters than the PMU has. */
#include <unistd.h>

#include "hardware/rig.h"

/* Six counters for any event, and one for cycles. */
enum { EMULATED_COUNTERS = 7 };

/* Adds fillers until one is refused, and returns the number of events in the set. */
static int fill(int set)
{
    int result = PAPI_OK, size = PAPI_num_events(set);
    for (int i = 0; i < MOST_FILLERS && (result = add_filler(set, i)) == PAPI_OK; i++)
        size++;
    assert_fails(result, PAPI_ECNFLCT, "counter");
    assert_int_equal(PAPI_num_events(set), size);
    return size;
}

static int fill_and_count(void)
{
    long long values[2 + MOST_FILLERS];
    int set = set_of("PAPI_TOT_INS PAPI_TOT_CYC"), size = fill(set);
    measure_loop(set, 30 * MILLION, values);
    assert_instructions(values[0], 30 * MILLION);
    assert_cycles(values[1], 30 * MILLION);
    for (int i = 0; i < size; i++)
        assert_string_equal(origin_at(set, i), "hardware");
    destroy_set(set);
    return size;
}

PMU_TEST(an_event_too_many_is_refused_and_the_rest_still_count)
{
    int size = fill_and_count();
    if (is_emulated())
        assert_int_equal(size, EMULATED_COUNTERS);
}

PMU_TEST(removing_an_event_makes_room_for_another)
{
    long long values[2 + MOST_FILLERS];
    int codes[2 + MOST_FILLERS];
    int set = set_of("PAPI_TOT_INS PAPI_TOT_CYC"), size = fill(set);
    assert_ok(PAPI_list_events(set, codes, &size));
    assert_ok(PAPI_remove_event(set, codes[2]));
    assert_ok(add_filler(set, MOST_FILLERS - 1));
    measure_loop(set, 10 * MILLION, values);
    assert_instructions(values[0], 10 * MILLION);
}

static int hold_a_counter(unsigned type, unsigned config)
{
    int holder = open_event((struct perf_event_attr){.type = type, .config = config, .pinned = 1},
                            stay_on_this_cpu());
    assert_true(holder >= 0);
    return holder;
}

static void fill_beside_a_watchdog(void)
{
    restart_library("hardware");
    int watchdog = hold_a_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    int beside = fill_and_count();
    close(watchdog);
    int alone = fill_and_count();
    assert_between(alone - beside, is_emulated() ? 1 : 0, 1);
}

/* The NMI watchdog is a pinned event for cycles on each processor. */
PMU_TEST(the_counter_that_a_watchdog_holds_is_allowed_for)
{
    need_cpu_events();
    in_child(fill_beside_a_watchdog);
}

static void lose_a_counter(void)
{
    long long values[2 + MOST_FILLERS];
    restart_library("hardware");
    int set = set_of("PAPI_TOT_INS PAPI_TOT_CYC");
    fill(set);
    int holder = hold_a_counter(PERF_TYPE_RAW, filler_code(0));
    int result = PAPI_start(set);
    if (result == PAPI_OK) {
        run_instructions(10 * MILLION);
        assert_int_equal(PAPI_read(set, values), PAPI_ECNFLCT);
        result = PAPI_stop(set, values);
    }
    assert_int_equal(result, PAPI_ECNFLCT);

    close(holder);
    measure_loop(set, 10 * MILLION, values);
    assert_instructions(values[0], 10 * MILLION);
}

PMU_TEST(a_set_that_never_gets_its_counters_gives_an_error_and_not_zeros)
{
    need_emulator();
    in_child(lose_a_counter);
}

/* Each would fit alone, so the kernel has them take turns. */
PMU_TEST(full_sets_that_run_at_once_are_scaled_and_say_so)
{
    long long values[2][2 + MOST_FILLERS];
    int sets[2];
    need_emulator();
    for (int i = 0; i < 2; i++)
        fill(sets[i] = set_of("PAPI_TOT_INS PAPI_TOT_CYC"));
    assert_ok(PAPI_start(sets[0]));
    assert_ok(PAPI_start(sets[1]));
    run_instructions(200 * MILLION);
    assert_ok(PAPI_stop(sets[1], values[1]));
    assert_ok(PAPI_stop(sets[0], values[0]));
    for (int i = 0; i < 2; i++) {
        assert_between(values[i][0], 194 * MILLION, 206 * MILLION);
        assert_string_equal(origin_at(sets[i], 0), "hardware, scaled");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILLER_TEST(an_event_too_many_is_refused_and_the_rest_still_count),
        FILLER_TEST(removing_an_event_makes_room_for_another),
        FILLER_TEST(the_counter_that_a_watchdog_holds_is_allowed_for),
        FILLER_TEST(a_set_that_never_gets_its_counters_gives_an_error_and_not_zeros),
        FILLER_TEST(full_sets_that_run_at_once_are_scaled_and_say_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
