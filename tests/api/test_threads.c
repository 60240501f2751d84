/* Registration, thread data and locks. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "support/measure.h"
#include "support/process.h"

enum { THREADS = 4, ROUNDS = 20000 };

static _Thread_local unsigned long own_number;
static pthread_barrier_t gate;
static long shared_total;

static unsigned long identify(void)
{
    return own_number;
}

static void run_threads(void *(*work)(void *), void (*meanwhile)(void))
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&gate, NULL, THREADS + 1);
    for (long i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)(i + 1)), 0);
    pthread_barrier_wait(&gate);
    if (meanwhile)
        meanwhile();
    pthread_barrier_wait(&gate);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&gate);
}

static void *register_and_wait(void *number)
{
    void *data = NULL;
    own_number = (unsigned long)number;
    assert_ok(PAPI_thread_init(identify));
    assert_int_equal(PAPI_thread_id(), own_number);
    assert_ok(PAPI_set_thr_specific(PAPI_USR2_TLS, (void *)(100 * own_number)));
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&gate);
    assert_ok(PAPI_get_thr_specific(PAPI_USR2_TLS, &data));
    assert_int_equal((unsigned long)data, 100 * own_number);
    if (own_number % 2)
        assert_ok(PAPI_unregister_thread());
    return NULL;
}

static void list_everyone(void)
{
    unsigned long ids[8];
    void *data[8];
    unsigned seen = 0;
    PAPI_all_thr_spec_t all = {8, ids, data};
    assert_ok(PAPI_get_thr_specific(PAPI_USR2_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    assert_int_equal(all.num, THREADS + 1);
    for (int i = 0; i < all.num; i++) {
        assert_int_equal((unsigned long)data[i], 100 * ids[i]);
        seen |= 1U << ids[i];
    }
    assert_int_equal(seen, 0x1f);
    int number = 2;
    assert_ok(PAPI_list_threads(ids, &number));
    assert_int_equal(number, 2);
}

TEST(threads_are_listed_with_their_data_until_they_end)
{
    int number = 0;
    assert_ok(PAPI_thread_init(identify));
    assert_int_equal(PAPI_is_initialized(), PAPI_LOW_LEVEL_INITED | PAPI_THREAD_LEVEL_INITED);
    run_threads(register_and_wait, list_everyone);
    assert_ok(PAPI_list_threads(NULL, &number));
    assert_int_equal(number, 1);
}

static void *initialise_and_count(void *number)
{
    long long value;
    pthread_barrier_wait(&gate);
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    int set = set_of("perf::PAGE-FAULTS");
    assert_ok(PAPI_start(set));
    touch_fresh_pages(500 * (long)number);
    assert_ok(PAPI_stop(set, &value));
    assert_in_range(value, 500 * (long)number, 500 * (long)number + 300);
    pthread_barrier_wait(&gate);
    return NULL;
}

TEST(threads_that_never_register_initialise_at_once_and_get_their_own_counts)
{
    for (int round = 0; round < 20; round++) {
        PAPI_shutdown();
        run_threads(initialise_and_count, NULL);
    }
}

static void *add_under_lock(void *unused)
{
    pthread_barrier_wait(&gate);
    for (int i = 0; i < ROUNDS; i++) {
        PAPI_lock(PAPI_USR2_LOCK);
        shared_total++;
        PAPI_unlock(PAPI_USR2_LOCK);
    }
    pthread_barrier_wait(&gate);
    return unused;
}

TEST(the_users_locks_exclude)
{
    run_threads(add_under_lock, NULL);
    assert_int_equal(shared_total, THREADS * ROUNDS);
    assert_fails(PAPI_lock(PAPI_NUM_LOCK), PAPI_EINVAL, "PAPI_USR1_LOCK");
}

static int shared_set;
static _Atomic int starts;

static void *start_shared_set(void *unused)
{
    pthread_barrier_wait(&gate);
    int result = PAPI_start(shared_set);
    assert_true(result == PAPI_OK || result == PAPI_EISRUN);
    starts += result == PAPI_OK;
    pthread_barrier_wait(&gate);
    return unused;
}

TEST(of_threads_that_start_one_set_at_once_only_one_succeeds)
{
    shared_set = set_of("perf::PAGE-FAULTS perf::TASK-CLOCK perf::MINOR-FAULTS perf::CPU-CLOCK");
    for (int round = 1; round <= 300; round++) {
        run_threads(start_shared_set, NULL);
        assert_int_equal(starts, round);
        assert_ok(PAPI_stop(shared_set, NULL));
    }
}

static void *hold_first_lock(void *number)
{
    if ((long)number == 1)
        assert_ok(PAPI_lock(PAPI_USR1_LOCK));
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&gate);
    if ((long)number == 1)
        assert_ok(PAPI_unlock(PAPI_USR1_LOCK));
    return NULL;
}

static void use_both_locks(void)
{
    alarm(20);
    assert_ok(PAPI_lock(PAPI_USR1_LOCK));
    assert_ok(PAPI_unlock(PAPI_USR1_LOCK));
    assert_ok(PAPI_lock(PAPI_USR2_LOCK));
    assert_ok(PAPI_unlock(PAPI_USR2_LOCK));
    assert_ok(PAPI_unlock(PAPI_USR2_LOCK));
}

static void fork_with_second_lock(void)
{
    assert_ok(PAPI_lock(PAPI_USR2_LOCK));
    in_child(use_both_locks);
    assert_ok(PAPI_unlock(PAPI_USR2_LOCK));
}

TEST(a_forked_child_keeps_its_own_lock_and_finds_other_threads_locks_free)
{
    run_threads(hold_first_lock, fork_with_second_lock);
}

static _Atomic int identifications;

static unsigned long identify_through_the_library(void)
{
    void *data = NULL;
    identifications++;
    assert_ok(PAPI_get_thr_specific(PAPI_USR1_TLS, &data));
    return own_number;
}

static void *start_and_then_create(void *set)
{
    int before = identifications;
    assert_ok(PAPI_start(*(int *)set));
    assert_ok(PAPI_stop(*(int *)set, NULL));
    assert_int_equal(identifications, before);
    set_of("");
    assert_int_equal(identifications, before + 1);
    assert_ok(PAPI_unregister_thread());
    return NULL;
}

TEST(creating_a_set_registers_a_thread_and_starting_one_does_not)
{
    pthread_t thread;
    int set = set_of("perf::PAGE-FAULTS");
    assert_ok(PAPI_thread_init(identify_through_the_library));
    assert_int_equal(pthread_create(&thread, NULL, start_and_then_create, &set), 0);
    pthread_join(thread, NULL);
}

static void *count_with_errno_set(void *set)
{
    errno = EDOM;
    bool worked = PAPI_start(*(int *)set) == PAPI_OK && PAPI_stop(*(int *)set, NULL) == PAPI_OK;
    assert_int_equal(errno, EDOM);
    assert_true(worked);
    return NULL;
}

TEST(initialising_and_a_threads_first_count_leave_errno_alone)
{
    pthread_t thread;
    PAPI_shutdown();
    errno = EDOM;
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    assert_int_equal(errno, EDOM);
    int set = set_of("perf::PAGE-FAULTS");
    assert_int_equal(pthread_create(&thread, NULL, count_with_errno_set, &set), 0);
    pthread_join(thread, NULL);
}

static void *end_with_counters_running(void *code)
{
    assert_ok(PAPI_start_counters(code, 1));
    pthread_barrier_wait(&gate);
    return NULL;
}

TEST(threads_may_end_with_counters_running_while_another_shuts_down)
{
    for (int round = 0; round < 300; round++) {
        pthread_t threads[THREADS];
        restart_library("software");
        int code = code_of("perf::PAGE-FAULTS");
        pthread_barrier_init(&gate, NULL, THREADS + 1);
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, end_with_counters_running, &code),
                             0);
        pthread_barrier_wait(&gate);
        PAPI_shutdown();
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        pthread_barrier_destroy(&gate);
    }
}

static int left_running;

static void *start_and_return(void *event)
{
    left_running = set_of(event);
    assert_ok(PAPI_start(left_running));
    return NULL;
}

static long long count_of_ended_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    long long count;
    int threads;
    assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
    pthread_join(thread, NULL);
    assert_ok(PAPI_list_threads(NULL, &threads));
    assert_int_equal(threads, 1);
    assert_ok(PAPI_stop(left_running, &count));
    return count;
}

TEST(a_thread_that_ends_while_counting_is_charged_little_for_that)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer adds its own work to a thread's end");
    need_event("PAPI_TOT_INS");
    count_of_ended_thread(start_and_return, "PAPI_TOT_INS"); /* binds the calls */
    assert_in_range(count_of_ended_thread(start_and_return, "PAPI_TOT_INS"), 1, 250);
}

static pthread_key_t late_key;

static void start_in_third_round(void *round)
{
    if ((long)round < 3)
        pthread_setspecific(late_key, (char *)round + 1);
    else
        start_and_return("perf::TASK-CLOCK");
}

static void *set_late_key(void *unused)
{
    pthread_setspecific(late_key, (void *)1);
    return unused;
}

TEST(a_set_that_a_late_destructor_starts_outlives_its_thread)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer has let go of the thread by the last round of destructors");
    assert_int_equal(pthread_key_create(&late_key, start_in_third_round), 0);
    assert_true(count_of_ended_thread(set_late_key, NULL) > 0);
    pthread_key_delete(late_key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(threads_are_listed_with_their_data_until_they_end),
        LIBRARY_TEST(threads_that_never_register_initialise_at_once_and_get_their_own_counts),
        LIBRARY_TEST(the_users_locks_exclude),
        LIBRARY_TEST(a_thread_that_ends_while_counting_is_charged_little_for_that),
        LIBRARY_TEST(a_set_that_a_late_destructor_starts_outlives_its_thread),
        LIBRARY_TEST(of_threads_that_start_one_set_at_once_only_one_succeeds),
        LIBRARY_TEST(a_forked_child_keeps_its_own_lock_and_finds_other_threads_locks_free),
        LIBRARY_TEST(creating_a_set_registers_a_thread_and_starting_one_does_not),
        LIBRARY_TEST(initialising_and_a_threads_first_count_leave_errno_alone),
        LIBRARY_TEST(threads_may_end_with_counters_running_while_another_shuts_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
