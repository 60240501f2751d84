/* Threads, children, and sets that count something other than their own thread. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hardware/rig.h"

#define BOTH "PAPI_TOT_INS PAPI_TOT_CYC"

/* Making and ending a thread or a process takes instructions too. */
static void assert_with_tasks(long long value, long long instructions)
{
    long long error = is_emulated() ? 0 : instructions / 100;
    assert_between(value, instructions - error,
                   instructions + error + (is_emulated() ? 50000 : 5 * MILLION));
}

static void in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

/* cmocka's assertions are for the main thread, so a worker only keeps its results. */
struct worker {
    pthread_t thread;
    pthread_barrier_t *all_started;
    long long length, halfway[2], last[2];
    int results;
};

static void *count_own_loop(void *argument)
{
    struct worker *worker = argument;
    int set = PAPI_NULL;
    worker->results = PAPI_create_eventset(&set);
    worker->results |= PAPI_add_events(set, (int[]){PAPI_TOT_INS, PAPI_TOT_CYC}, 2);
    pthread_barrier_wait(worker->all_started);
    worker->results |= PAPI_start(set);
    run_instructions(worker->length);
    worker->results |= PAPI_read(set, worker->halfway);
    run_instructions(worker->length);
    worker->results |= PAPI_stop(set, worker->last);
    return NULL;
}

PMU_TEST(each_thread_counts_its_own_work)
{
    enum { THREADS = 4 };
    struct worker workers[THREADS];
    pthread_barrier_t all_started;
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.all_started = &all_started, .length = 10 * MILLION * (i + 1)};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, count_own_loop, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) {
        assert_ok(workers[i].results);
        assert_instructions(workers[i].halfway[0], workers[i].length);
        assert_instructions(workers[i].last[0], 2 * workers[i].length);
        assert_cycles(workers[i].last[1], 2 * workers[i].length);
    }
}

static int shared_set, result_elsewhere;

static void *read_anothers_set(void *values)
{
    run_instructions(30 * MILLION);
    result_elsewhere = PAPI_read(shared_set, values);
    return NULL;
}

/* The registers that the reader would find hold its own counts, or none. */
PMU_TEST(a_read_from_another_thread_gives_the_starters_count)
{
    long long values[2];
    shared_set = set_of(BOTH);
    assert_ok(PAPI_start(shared_set));
    run_instructions(10 * MILLION);
    in_thread(read_anothers_set, values);
    assert_ok(result_elsewhere);
    assert_with_tasks(values[0], 10 * MILLION);
    assert_ok(PAPI_stop(shared_set, values));
    assert_with_tasks(values[0], 10 * MILLION);
}

static void *start_read_and_stop(void *values)
{
    result_elsewhere = PAPI_start(shared_set);
    run_instructions(20 * MILLION);
    result_elsewhere |= PAPI_read(shared_set, values);
    result_elsewhere |= PAPI_stop(shared_set, NULL);
    return NULL;
}

PMU_TEST(a_set_counts_the_thread_that_starts_it)
{
    long long values[2];
    shared_set = set_of(BOTH);
    measure_loop(shared_set, MILLION, values);
    in_thread(start_read_and_stop, values);
    assert_ok(result_elsewhere);
    assert_instructions(values[0], 20 * MILLION);
}

/* The kernel does not copy the counters' mapped pages into a child. */
static void use_the_parents_set(void)
{
    long long values[2];
    run_instructions(15 * MILLION);
    assert_ok(PAPI_stop(shared_set, values));
    assert_with_tasks(values[0], 25 * MILLION);
    assert_ok(PAPI_start(shared_set));
    run_instructions(30 * MILLION);
    assert_ok(PAPI_read(shared_set, values));
    assert_instructions(values[0], 30 * MILLION);
    assert_ok(PAPI_stop(shared_set, values));
    PAPI_shutdown();
}

PMU_TEST(a_forked_child_counts_for_itself_and_leaves_its_parent_alone)
{
    long long values[2];
    shared_set = set_of(BOTH);
    assert_ok(PAPI_start(shared_set));
    run_instructions(10 * MILLION);
    in_child(use_the_parents_set);
    run_instructions(10 * MILLION);
    assert_ok(PAPI_read(shared_set, values));
    assert_ok(PAPI_stop(shared_set, NULL));
    assert_with_tasks(values[0], 20 * MILLION);
}

static void loop_20_million(void)
{
    run_instructions(20 * MILLION);
}

static void *loop_in_thread(void *unused)
{
    loop_20_million();
    return unused;
}

static void loop_with_a_child(void)
{
    in_child(loop_20_million);
    loop_20_million();
}

static int inheriting_set(void)
{
    int set = set_of(BOTH);
    assert_ok(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    return set;
}

PMU_TEST(an_inheriting_set_counts_threads)
{
    long long values[2];
    int set = inheriting_set();
    for (int run = 0; run < 2; run++) {
        assert_ok(PAPI_start(set));
        run_instructions(5 * MILLION);
        in_thread(loop_in_thread, NULL);
        assert_ok(PAPI_read(set, values));
        assert_with_tasks(values[0], 25 * MILLION);
        in_thread(loop_in_thread, NULL);
        assert_ok(PAPI_stop(set, values));
        assert_with_tasks(values[0], 45 * MILLION);
        assert_string_equal(origin_at(set, 0), "hardware");
    }
}

PMU_TEST(an_inheriting_set_counts_children_and_theirs)
{
    long long values[2];
    int set = inheriting_set();
    assert_ok(PAPI_start(set));
    in_child(loop_with_a_child);
    assert_ok(PAPI_read(set, values));
    assert_with_tasks(values[0], 40 * MILLION);
    assert_ok(PAPI_reset(set));
    in_child(loop_20_million);
    assert_ok(PAPI_stop(set, values));
    assert_with_tasks(values[0], 20 * MILLION);
    assert_cycles(values[1], values[0] - 1000);
}

static void continue_until_stopped(pid_t child)
{
    kill(child, SIGCONT);
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
}

PMU_TEST(an_attached_set_counts_the_child_and_not_the_caller)
{
    long long halfway[2], last[2];
    pid_t child = fork_test();
    if (child == 0) {
        for (int i = 0; i < 2; i++) {
            raise(SIGSTOP);
            loop_20_million();
        }
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    int set = set_of(BOTH);
    int results = PAPI_attach(set, (unsigned long)child);
    results |= PAPI_start(set);
    run_instructions(7 * MILLION);
    continue_until_stopped(child);
    results |= PAPI_read(set, halfway);
    kill(child, SIGCONT);
    assert_child_succeeds(child);
    assert_ok(results);
    assert_ok(PAPI_stop(set, last));
    assert_with_tasks(halfway[0], 20 * MILLION);
    assert_with_tasks(last[0], 40 * MILLION);
    assert_string_equal(origin_at(set, 0), "hardware");

    assert_ok(PAPI_detach(set));
    measure_loop(set, 3 * MILLION, last);
    assert_instructions(last[0], 3 * MILLION);
}

static void count_a_processor(void)
{
    long long read[2], last[2];
    restart_library("auto");
    int set = set_of(BOTH);
    assert_ok(attach_to_cpu(set, stay_on_this_cpu()));
    assert_ok(PAPI_start(set));
    loop_with_a_child();
    assert_ok(PAPI_read(set, read));
    assert_ok(PAPI_stop(set, last));
    assert_between(read[0], 39 * MILLION, last[0]);
    if (is_emulated()) /* where nothing else runs */
        assert_with_tasks(last[0], 40 * MILLION);
}

PMU_TEST(a_set_attached_to_a_processor_counts_every_task_there)
{
    need_cpu_events();
    in_child(count_a_processor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HARDWARE_TEST(each_thread_counts_its_own_work),
        HARDWARE_TEST(a_read_from_another_thread_gives_the_starters_count),
        HARDWARE_TEST(a_set_counts_the_thread_that_starts_it),
        HARDWARE_TEST(a_forked_child_counts_for_itself_and_leaves_its_parent_alone),
        HARDWARE_TEST(an_inheriting_set_counts_threads),
        HARDWARE_TEST(an_inheriting_set_counts_children_and_theirs),
        HARDWARE_TEST(an_attached_set_counts_the_child_and_not_the_caller),
        HARDWARE_TEST(a_set_attached_to_a_processor_counts_every_task_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
