/* Threads, overflow, callbacks that come back into libsde, and fork. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "sde/common.h"
#include "support/process.h"

enum { THREADS = 4, ROUNDS = 20000 };

static void *counter, *recorder, *counting_set;
static _Atomic long samples, samples_elsewhere;
static _Atomic bool is_done;
static pthread_t sampled_thread;

static void note_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    samples++;
    samples_elsewhere += !pthread_equal(pthread_self(), sampled_thread);
}

static int sampled(const char *names, const char *name, int threshold)
{
    int set = set_of(names);
    samples = samples_elsewhere = 0;
    sampled_thread = pthread_self();
    assert_ok(PAPI_overflow(set, code_of(name), threshold, 0, note_sample));
    assert_ok(PAPI_start(set));
    return set;
}

static void wait_for_samples(long count)
{
    for (int i = 0; i < 10000 && samples < count; i++)
        spin(1);
    assert_int_equal(samples, count);
}

static void run_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void create_all(void)
{
    papi_handle_t own = papi_sde_init("L");
    papi_sde_create_counter(own, "n", PAPI_SDE_DELTA, NULL);
    papi_sde_create_recorder(own, "r", sizeof(int), papi_sde_compare_int, NULL);
    papi_sde_create_counting_set(own, "s", NULL);
}

static void *use_all(void *unused)
{
    create_all();
    for (int i = 0; i < ROUNDS; i++) {
        papi_sde_inc_counter(papi_sde_get_counter_handle(library, "n"), 1);
        papi_sde_record(papi_sde_get_counter_handle(library, "r"), sizeof i, &i);
        papi_sde_counting_set_insert(papi_sde_get_counter_handle(library, "s"), sizeof i, 0, &i, 0);
    }
    return unused;
}

static void *increment(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        papi_sde_inc_counter(counter, 1);
    return unused;
}

TEST(threads_lose_nothing)
{
    long long values[3];
    int set = started(L "n " L "r:CNT " L "s");
    run_threads(use_all);
    assert_ok(PAPI_stop(set, values));
    cset_list_object_t *only = (void *)values[2];
    assert_int_equal(values[0], THREADS * ROUNDS);
    assert_int_equal(values[1], THREADS * ROUNDS);
    assert_int_equal(only->count, THREADS * ROUNDS);
    assert_null(only->next);
    free(only->ptr);
    free(only);
}

TEST(the_increment_that_passes_a_threshold_calls_the_handler)
{
    counter = create("n", PAPI_SDE_DELTA);
    assert_done(papi_sde_inc_counter(counter, 7));
    int set = sampled(L "n", L "n", 10);
    for (int total = 1; total <= 100; total++) {
        papi_sde_inc_counter(counter, 1);
        assert_int_equal(samples, total / 10);
        if (total % 7 == 0)
            assert_ok(PAPI_reset(set));
    }
    papi_sde_inc_counter(counter, 35);
    assert_int_equal(samples, 13);
    assert_ok(PAPI_stop(set, NULL));
    papi_sde_inc_counter(counter, 1000);
    assert_int_equal(samples, 13);
}

TEST(the_handler_runs_on_the_thread_that_started_the_set)
{
    counter = create("n", PAPI_SDE_DELTA);
    sampled(L "n", L "n", 100);
    run_threads(increment);
    wait_for_samples(THREADS * ROUNDS / 100);
    assert_int_equal(samples_elsewhere, 0);
}

TEST(a_recorder_is_sampled_while_it_is_being_filled)
{
    create_all();
    recorder = papi_sde_get_counter_handle(library, "r");
    sampled(L "r:CNT", L "r:CNT", 1000);
    long count = 0;
    for (int i = 0; i < 50000000 && samples < 200; i++)
        count += papi_sde_record(recorder, sizeof i, &i) == SDE_OK;
    wait_for_samples(count / 1000);
}

static long comparisons;

static int count_comparison(const void *left, const void *right)
{
    comparisons++;
    return papi_sde_compare_int(left, right);
}

TEST(sampling_and_resetting_make_no_copies)
{
    counter = create("n", PAPI_SDE_DELTA);
    assert_done(papi_sde_create_recorder(library, "r", sizeof(int), count_comparison, &recorder));
    for (int i = 0; i < 2; i++)
        assert_done(papi_sde_record(recorder, sizeof i, &i));
    int set = sampled(L "n " L "r:MED", L "n", 10);
    assert_done(papi_sde_inc_counter(counter, 10));
    assert_ok(PAPI_reset(set));
    assert_int_equal(samples, 1);
    assert_int_equal(comparisons, 0);
    assert_done(papi_sde_reset_recorder(recorder));
}

TEST(an_event_that_turns_out_to_be_a_double_is_sampled_by_its_value)
{
    static double real = 35.5;
    sampled(L "late", L "late", 10);
    assert_done(papi_sde_register_counter(library, "late", PAPI_SDE_DELTA, PAPI_SDE_double, &real));
    wait_for_samples(3);
}

TEST(a_copy_cannot_be_sampled)
{
    create_all();
    assert_fails(PAPI_overflow(set_of(L "r"), code_of(L "r"), 10, 0, note_sample), PAPI_ECMP,
                 "not a number");
}

static void *register_and_free(void *unused)
{
    for (int i = 0; i < ROUNDS / 10; i++) {
        long long *variable = malloc(sizeof *variable);
        *variable = 42;
        papi_sde_register_counter(library, "v", PAPI_SDE_INSTANT, PAPI_SDE_long_long, variable);
        sched_yield();
        papi_sde_unregister_counter(library, "v");
        *(volatile long long *)variable = 13;
        free(variable);
    }
    is_done = true;
    return unused;
}

TEST(a_variable_is_not_read_once_it_is_unregistered)
{
    pthread_t thread;
    int set = set_of(L "v");
    long wrong = 0;
    is_done = false;
    assert_int_equal(pthread_create(&thread, NULL, register_and_free, NULL), 0);
    while (!is_done) {
        long long value;
        wrong += PAPI_start(set) != PAPI_OK;
        wrong += PAPI_stop(set, &value) != PAPI_OK || (value != 42 && value != -1);
        sched_yield();
    }
    pthread_join(thread, NULL);
    assert_int_equal(wrong, 0);
}

static long long unregister_self(void *name)
{
    papi_sde_describe_counter(library, name, "A callback may take libsde's lock");
    return papi_sde_unregister_counter(library, name);
}

static int inner_result;

static int compare_and_record(const void *left, const void *right)
{
    inner_result = papi_sde_record(recorder, sizeof(int), left);
    return papi_sde_compare_int(left, right);
}

TEST(a_call_that_would_wait_for_its_own_thread_is_refused)
{
    assert_done(papi_sde_register_counter_cb(library, "c", PAPI_SDE_INSTANT, PAPI_SDE_int,
                                             unregister_self, "c"));
    assert_int_equal(value_at(started(L "c"), 0), SDE_EMISC);

    assert_done(papi_sde_create_recorder(library, "r", sizeof(int), compare_and_record, &recorder));
    for (int i = 0; i < 2; i++)
        assert_done(papi_sde_record(recorder, sizeof i, &i));
    free((void *)value_at(started(L "r:MAX"), 0));
    assert_int_equal(inner_result, SDE_EMISC);
}

static _Atomic bool is_comparing;

static int compare_slowly(const void *left, const void *right)
{
    is_comparing = true;
    while (!is_done)
        usleep(100);
    return papi_sde_compare_int(left, right);
}

static void *read_median(void *set)
{
    long long value = 0;
    PAPI_read(*(int *)set, &value);
    free((void *)value);
    return NULL;
}

static void use_libsde_in_child(void)
{
    int value = 0;
    assert_int_equal(papi_sde_record(recorder, sizeof value, &value), SDE_EMISC);
    assert_done(papi_sde_unregister_counter(library, "r"));
    assert_done(papi_sde_counting_set_insert(counting_set, sizeof value, sizeof value, &value, 0));
    assert_done(papi_sde_inc_counter(counter, 1000));
    assert_int_equal(samples, 0);
    int set = started(L "n");
    assert_done(papi_sde_inc_counter(counter, 3));
    assert_reads(set, 3);
}

TEST(a_child_waits_for_no_thread_of_its_parent)
{
    pthread_t thread;
    counter = create("n", PAPI_SDE_DELTA);
    assert_done(papi_sde_create_counting_set(library, "s", &counting_set));
    assert_done(papi_sde_create_recorder(library, "r", sizeof(int), compare_slowly, &recorder));
    for (int i = 0; i < 2; i++)
        assert_done(papi_sde_record(recorder, sizeof i, &i));
    int median = started(L "r:MED"), set = sampled(L "n", L "n", 10);
    is_done = false;
    assert_int_equal(pthread_create(&thread, NULL, read_median, &median), 0);
    while (!is_comparing)
        usleep(100);
    in_child(use_libsde_in_child);
    is_done = true;
    pthread_join(thread, NULL);
    assert_reads(set, 0);
    assert_int_equal(samples, 0);
}

TEST(a_writable_variable_is_sampled_across_resets_and_writes)
{
    static long long variable;
    assert_done(papi_sde_register_counter(library, "v", PAPI_SDE_RW | PAPI_SDE_DELTA,
                                          PAPI_SDE_long_long, &variable));
    int set = sampled(L "v", L "v", 10);
    variable += 105;
    wait_for_samples(10);
    assert_ok(PAPI_reset(set));
    variable += 25;
    wait_for_samples(13);
    assert_ok(PAPI_accum(set, &(long long){0}));
    variable += 10;
    wait_for_samples(14);
    assert_ok(PAPI_write(set, &(long long){5000}));
    variable += 10;
    wait_for_samples(15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SDE_TEST(threads_lose_nothing),
        SDE_TEST(the_increment_that_passes_a_threshold_calls_the_handler),
        SDE_TEST(the_handler_runs_on_the_thread_that_started_the_set),
        SDE_TEST(a_recorder_is_sampled_while_it_is_being_filled),
        SDE_TEST(sampling_and_resetting_make_no_copies),
        SDE_TEST(an_event_that_turns_out_to_be_a_double_is_sampled_by_its_value),
        SDE_TEST(a_copy_cannot_be_sampled),
        SDE_TEST(a_variable_is_not_read_once_it_is_unregistered),
        SDE_TEST(a_call_that_would_wait_for_its_own_thread_is_refused),
        SDE_TEST(a_child_waits_for_no_thread_of_its_parent),
        SDE_TEST(a_writable_variable_is_sampled_across_resets_and_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
