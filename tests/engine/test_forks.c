/* A set that is running at a fork goes on in the child, and the parent's counts stay its own. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "support/measure.h"
#include "support/process.h"

/* Nothing else here does floating-point arithmetic, so PAPI_DP_OPS is exact. */
ASSEMBLY(thousand, "mov ecx, 1000; 1: addsd xmm0, xmm1; dec ecx; jnz 1b; ret");

static int set;

static long long operations(void)
{
    long long values[4];
    assert_ok(PAPI_read(set, values));
    return values[0];
}

static void go_on(void)
{
    thousand();
    assert_int_equal(operations(), 2000);
}

static void go_on_and_fork_again(void)
{
    in_child(go_on);
    go_on();
}

static void start_again(void)
{
    thousand();
    assert_ok(PAPI_start(set));
    assert_fails(PAPI_start(set), PAPI_EISRUN, "is running");
    thousand();
    assert_int_equal(operations(), 1000);
}

static void stop_and_start_again(void)
{
    long long values[4];
    thousand();
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0], 2000);
    measure(set, thousand, values);
    assert_int_equal(values[0], 1000);
    PAPI_shutdown();
}

static void run_a_program(void)
{
    execlp("true", "true", (char *)NULL);
    _exit(1);
}

TEST(the_child_counts_on_from_the_values_at_the_fork)
{
    static const char *const lists[] = {"PAPI_DP_OPS", "PAPI_DP_OPS PAPI_L2_TCM PAPI_BR_MSP",
                                        "PAPI_DP_OPS PAPI_TOT_CYC perf::PAGE-FAULTS"};
    for (int i = 0; i < 3; i++) {
        set = set_of(lists[i]);
        assert_ok(PAPI_start(set));
        thousand();
        assert_ok(PAPI_reset(set));
        thousand();
        in_child(go_on_and_fork_again);
        in_child(start_again);
        in_child(stop_and_start_again);
        in_child(run_a_program);
        go_on();
        assert_ok(PAPI_stop(set, NULL));
    }
}

#define MS 1000000LL

static void spin_on(void)
{
    long long before, after;
    assert_ok(PAPI_read(set, &before));
    assert_true(before >= 30 * MS);
    long long start = thread_ns();
    spin(10);
    assert_ok(PAPI_read(set, &after));
    assert_in_range(after - before, 9 * MS, thread_ns() - start + 5 * MS);
}

TEST(a_clock_neither_falls_nor_jumps)
{
    set = set_of("perf::TASK-CLOCK");
    assert_ok(PAPI_start(set));
    spin(31);
    in_child(spin_on);
}

static void take_rate(void)
{
    float real_time, cpu_time, millions;
    long long count;
    thousand();
    assert_ok(PAPI_flops_rate(PAPI_DP_OPS, &real_time, &cpu_time, &count, &millions));
    assert_int_equal(count, 2000);
    assert_true(cpu_time >= 0 && real_time >= 0 && cpu_time < real_time + 0.02F);
}

TEST(a_rate_goes_on)
{
    float real_time, cpu_time, millions;
    long long count;
    spin(50);
    assert_ok(PAPI_flops_rate(PAPI_DP_OPS, &real_time, &cpu_time, &count, &millions));
    thousand();
    in_child(take_rate);
    take_rate();
}

static volatile int samples;

static void note_sample(int handle, void *address, long long vector, void *context)
{
    (void)handle, (void)address, (void)vector, (void)context;
    samples++;
}

static void sample_only_after_a_start(void)
{
    go_on();
    assert_int_equal(samples, 3);
    start_again();
    assert_int_equal(samples, 6);
}

TEST(the_child_is_not_sampled_until_it_starts_the_set)
{
    set = set_of("PAPI_DP_OPS");
    assert_ok(PAPI_overflow(set, PAPI_DP_OPS, 300, 0, note_sample));
    assert_ok(PAPI_start(set));
    thousand();
    in_child(sample_only_after_a_start);
    go_on();
    assert_int_equal(samples, 6);
}

static void *work(void *unused)
{
    thousand();
    return unused;
}

static void have_a_thread_and_then_a_child(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    assert_int_equal(operations(), 2000);
    in_child(thousand);
    assert_fails(PAPI_read(set, &(long long){0}), PAPI_ECLOST, "has forked again");
}

TEST(a_parent_that_inherits_keeps_every_descendant)
{
    set = set_of("PAPI_DP_OPS");
    assert_ok(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    assert_ok(PAPI_start(set));
    thousand();
    in_child(have_a_thread_and_then_a_child);
    assert_int_equal(operations(), 3000);
}

static void be_refused_and_start_again(void)
{
    assert_fails(PAPI_read(set, &(long long){0}), PAPI_ECLOST, "the thread that forked");
    start_again();
}

static void *fork_elsewhere(void *unused)
{
    in_child(be_refused_and_start_again);
    return unused;
}

TEST(the_set_of_another_thread_has_nothing_to_count)
{
    pthread_t thread;
    set = set_of("PAPI_DP_OPS");
    assert_ok(PAPI_start(set));
    pthread_create(&thread, NULL, fork_elsewhere, NULL);
    pthread_join(thread, NULL);
    assert_int_equal(operations(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(the_child_counts_on_from_the_values_at_the_fork),
        LIBRARY_TEST(a_clock_neither_falls_nor_jumps),
        LIBRARY_TEST(a_rate_goes_on),
        LIBRARY_TEST(the_child_is_not_sampled_until_it_starts_the_set),
        LIBRARY_TEST(a_parent_that_inherits_keeps_every_descendant),
        LIBRARY_TEST(the_set_of_another_thread_has_nothing_to_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
