/* Event sets, on events whose right values are known. */
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "support/measure.h"
#include "support/process.h"
#include "support/scratch.h"

/* The library and the test add a few faults of their own. */
#define assert_faults(value, pages)                                                                \
    assert_in_range(value, pages, (pages) + (IS_SANITIZED ? 300 : 60))

static void known_work(void)
{
    touch_fresh_pages(1000);
    spin(20);
    for (int i = 0; i < 10; i++)
        usleep(500);
}

static void count_kernel_events(void)
{
    static const char *const orders[] = {
        "perf::PAGE-FAULTS perf::TASK-CLOCK perf::CONTEXT-SWITCHES perf::MINOR-FAULTS",
        "perf::MINOR-FAULTS perf::CPU-CLOCK perf::CS perf::FAULTS"};
    for (int i = 0; i < 2; i++) {
        long long values[4];
        measure(set_of(orders[i]), known_work, values);
        assert_faults(values[0], 1000);
        assert_true(values[1] >= 19000000);
        assert_true(values[2] >= 5);
        assert_faults(values[3], 1000);
    }
}

static void count_as_ordinary_user(void)
{
    become_ordinary_user();
    count_kernel_events();
}

static void count_in_a_container(void)
{
    refuse_perf_events();
    count_kernel_events();
    assert_fails(PAPI_query_named_event("perf::CPU-MIGRATIONS"), PAPI_EPERM,
                 "refuses perf_event_open");
}

TEST(kernel_events_count_for_any_user_and_in_a_container)
{
    count_kernel_events();
    in_child(count_as_ordinary_user);
    in_child(count_in_a_container);
}

TEST(read_reset_accum_and_write_keep_every_count)
{
    long long values[2], sums[2] = {0, 7};
    int set = set_of("perf::TASK-CLOCK perf::PAGE-FAULTS");
    assert_ok(PAPI_start(set));
    touch_fresh_pages(500);
    assert_ok(PAPI_read(set, values));
    assert_faults(values[1], 500);
    touch_fresh_pages(500);
    assert_ok(PAPI_accum(set, sums));
    touch_fresh_pages(500);
    assert_ok(PAPI_accum(set, sums));
    assert_faults(sums[1], 1507);
    touch_fresh_pages(500);
    assert_ok(PAPI_reset(set));
    assert_ok(PAPI_read(set, values));
    assert_faults(values[1], 0);
    assert_ok(PAPI_write(set, (long long[]){0, 9000}));
    touch_fresh_pages(500);
    assert_ok(PAPI_stop(set, values));
    assert_faults(values[1], 9500);

    touch_fresh_pages(500);
    assert_ok(PAPI_read(set, sums));
    assert_memory_equal(sums, values, sizeof values);
    measure(set, known_work, values);
    assert_faults(values[1], 1000);
}

TEST(events_keep_their_order_through_additions_and_removals)
{
    int faults = code_of("perf::PAGE-FAULTS"), clock = code_of("perf::TASK-CLOCK"),
        major = code_of("perf::MAJOR-FAULTS");
    int set = set_of(""), listed[4], number = 0, set_state = 0;
    long long values[3];
    assert_int_equal(PAPI_add_events(set, (int[]){major, faults, PAPI_RES_STL, clock}, 4), 2);
    assert_ok(PAPI_add_event(set, clock));
    measure(set, known_work, values);
    assert_ok(PAPI_remove_named_event(set, "perf::MAJOR-FAULTS"));
    assert_ok(PAPI_list_events(set, NULL, &number));
    assert_int_equal(number, 2);
    number = 4;
    assert_ok(PAPI_list_events(set, listed, &number));
    assert_true(number == 2 && listed[0] == faults && listed[1] == clock);
    measure(set, known_work, values);
    assert_faults(values[0], 1000);
    assert_true(values[1] >= 19000000);
    assert_ok(PAPI_state(set, &set_state));
    assert_int_equal(set_state, PAPI_STOPPED);
}

TEST(reference_cycles_are_processor_time_at_the_nominal_frequency)
{
    long long cycles;
    need_event("PAPI_REF_CYC");
    int set = set_of("PAPI_REF_CYC");
    assert_ok(PAPI_set_opt(PAPI_DOMAIN,
                           &(PAPI_option_t){.domain = {.eventset = set, .domain = PAPI_DOM_ALL}}));
    double per_ns = PAPI_get_hardware_info()->mhz / 1000.0;
    long long before = thread_ns();
    measure(set, known_work, &cycles);
    assert_in_range(cycles, 19.9e6 * per_ns, (double)(thread_ns() - before) * per_ns * 1.001);
}

static long long monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

TEST(the_clocks_agree_with_the_kernels)
{
    double per_ns = PAPI_get_hardware_info()->mhz / 1000.0;
    long long real = monotonic_ns(), virtual = thread_ns();
    long long values[] = {PAPI_get_real_nsec(), PAPI_get_real_usec(), PAPI_get_real_cyc(),
                          PAPI_get_virt_nsec(), PAPI_get_virt_usec(), PAPI_get_virt_cyc()};
    assert_in_range(values[0] / 1000000000, time(NULL) - 5, time(NULL) + 5);
    spin(5);
    long long later = PAPI_get_real_nsec();
    assert_in_range(later - values[0], 4900000, monotonic_ns() - real);
    assert_in_range(values[1], values[0] / 1000, later / 1000);
    assert_in_range(values[3], virtual, thread_ns());
    assert_in_range(values[4], virtual / 1000, thread_ns() / 1000);
    if (per_ns == 0)
        skip_because("nothing tells this processor's frequency");
    assert_in_range(values[2], (double)real * per_ns * 0.999,
                    (double)monotonic_ns() * per_ns * 1.001);
    assert_in_range(values[5], (double)virtual * per_ns * 0.999,
                    (double)thread_ns() * per_ns * 1.001);
}

static void *run_set(void *set)
{
    long long value;
    measure(*(int *)set, known_work, &value);
    assert_faults(value, 1000);
    return NULL;
}

TEST(a_set_counts_the_thread_that_starts_it)
{
    int set = set_of("perf::PAGE-FAULTS");
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_set, &set);
        touch_fresh_pages(2000);
        pthread_join(thread, NULL);
    }
}

static int inherited_set;

static void use_inherited_set(void)
{
    long long value;
    assert_ok(PAPI_read(inherited_set, &value));
    assert_in_range(value, 2000, 2900);
    assert_ok(PAPI_reset(inherited_set));
    touch_fresh_pages(4000);
    assert_ok(PAPI_stop(inherited_set, &value));
    assert_faults(value, 4000);
    run_set(&inherited_set);
    PAPI_shutdown();
}

TEST(a_forked_child_counts_for_itself_and_leaves_its_parent_alone)
{
    long long value;
    inherited_set = set_of("perf::PAGE-FAULTS");
    assert_ok(PAPI_start(inherited_set));
    touch_fresh_pages(2000);
    in_child(use_inherited_set);
    assert_ok(PAPI_reset(inherited_set));
    touch_fresh_pages(3000);
    assert_ok(PAPI_stop(inherited_set, &value));
    assert_faults(value, 3000);
}

TEST(shutdown_closes_every_descriptor)
{
    PAPI_shutdown();
    int before = open_descriptors();
    restart_library("auto");
    set_of("perf::TASK-CLOCK perf::PAGE-FAULTS");
    assert_ok(PAPI_start(set_of("perf::PAGE-FAULTS")));
    PAPI_shutdown();
    assert_int_equal(open_descriptors(), before);
}

TEST(a_set_recovers_from_a_lack_of_descriptors)
{
    if (!perf_events_work())
        skip_because("perf_event_open is refused here, so sets need no descriptors");
    int set = set_of("perf::PAGE-FAULTS");
    rlim_t limit = limit_descriptors(0);
    int result = PAPI_add_named_event(set, "perf::MINOR-FAULTS");
    limit_descriptors(limit);
    assert_fails(result, PAPI_ESYS, "Too many open files");
    run_set(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(kernel_events_count_for_any_user_and_in_a_container),
        LIBRARY_TEST(read_reset_accum_and_write_keep_every_count),
        LIBRARY_TEST(events_keep_their_order_through_additions_and_removals),
        LIBRARY_TEST(reference_cycles_are_processor_time_at_the_nominal_frequency),
        LIBRARY_TEST(the_clocks_agree_with_the_kernels),
        LIBRARY_TEST(a_set_counts_the_thread_that_starts_it),
        LIBRARY_TEST(a_forked_child_counts_for_itself_and_leaves_its_parent_alone),
        LIBRARY_TEST(shutdown_closes_every_descriptor),
        LIBRARY_TEST(a_set_recovers_from_a_lack_of_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
