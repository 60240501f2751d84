/* What a set counts in another process. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker.h"

enum { ROUNDS = 1000000, START_OF_A_TASK = 500000 };

static void finish(const struct channel *channel, pid_t child)
{
    channel_dismiss(channel);
    assert_child_succeeds(child);
}

TEST(reads_resets_and_restarts_are_exact)
{
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel);
    int set = start_attached(set_of("PAPI_TOT_INS PAPI_BR_TKN PAPI_LD_INS"), child);
    long long values[3];
    channel_ask(&channel, child, ROUNDS);
    assert_ok(PAPI_read(set, values));
    assert_int_equal(values[0], RESTART + SERVING(ROUNDS));
    assert_int_equal(values[1], ROUNDS - 1);
    assert_int_equal(values[2], 1);
    assert_ok(PAPI_reset(set));
    channel_ask(&channel, child, 7);
    assert_int_equal(stop_first(set), SERVING(7));
    channel_ask(&channel, child, ROUNDS);
    assert_int_equal(read_first(set), SERVING(7));
    assert_ok(PAPI_start(set));
    channel_ask(&channel, child, 5);
    assert_int_equal(stop_first(set), RESTART + SERVING(5));
    finish(&channel, child);
}

TEST(a_later_set_may_need_other_counters_and_models)
{
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel);
    char *before = describe_process(child);
    int first = start_attached(set_of("PAPI_TOT_INS"), child);
    channel_ask(&channel, child, ROUNDS);
    int second = start_attached(set_of("PAPI_BR_CN PAPI_BR_MSP PAPI_L1_DCA"), child);
    channel_ask(&channel, child, ROUNDS);
    assert_int_equal(stop_first(first), 2 * (RESTART + SERVING(ROUNDS)));
    channel_ask(&channel, child, ROUNDS);
    long long values[3];
    assert_ok(PAPI_stop(second, values));
    assert_int_equal(values[0], 2 * (ROUNDS + 3));
    assert_in_range(values[1], 2, 100);
    assert_int_equal(values[2], 2);
    await_call(child, SYS_read);
    assert_process_is(child, before);
    finish(&channel, child);
}

TEST(counts_outlast_their_process)
{
    const bool has_cycles = perf_events_work();
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel);
    int set = start_attached(set_of(has_cycles ? "PAPI_TOT_INS PAPI_TOT_CYC" : COUNTING), child);
    channel_ask(&channel, child, ROUNDS);
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(read_first(set), RESTART + SERVING(ROUNDS));
    assert_int_equal(stop_first(set), RESTART + SERVING(ROUNDS));
    if (has_cycles)
        assert_contains(origin_at(set, 1), "perturbed");
    assert_fails(PAPI_start(set), PAPI_ESYS, "no process");
}

/* ---- Threads and children ---- */

static struct family {
    struct channel first, sibling, offspring;
    _Atomic pid_t sibling_id, offspring_id;
} * family;

static void *serve_as_sibling(void *unused)
{
    family->sibling_id = gettid();
    channel_serve(&family->sibling);
    return unused;
}

static void *serve_as_offspring(void *unused)
{
    family->offspring_id = gettid();
    channel_serve(&family->offspring);
    return unused;
}

static void start_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, serve_as_offspring, NULL);
}

static void start_copy(void)
{
    if (fork_worker() == 0)
        _exit(serve_as_offspring(NULL) != NULL);
}

static void start_program(void)
{
    char input[16], output[16];
    pid_t child;
    snprintf(input, sizeof input, "%d", family->offspring.requests[0]);
    snprintf(output, sizeof output, "%d", family->offspring.answers[1]);
    posix_spawn(&child, TARGET, NULL, NULL, (char *[]){TARGET, "serve", input, output, NULL},
                environ);
    family->offspring_id = child;
}

/* The first thread starts its offspring when it is first dismissed. */
static pid_t start_family(void (*start_offspring)(void))
{
    family = shared_memory(sizeof *family);
    *family = (struct family){channel_open(), channel_open(), channel_open(), 0, 0};
    pid_t child = fork_worker();
    if (child == 0) {
        pthread_t sibling;
        pthread_create(&sibling, NULL, serve_as_sibling, NULL);
        channel_serve(&family->first);
        start_offspring();
        channel_serve(&family->first);
        _exit(0);
    }
    while (!family->sibling_id)
        usleep(100);
    channel_ask(&family->sibling, family->sibling_id, 1);
    channel_ask(&family->first, child, 1);
    return child;
}

static void await_offspring(pid_t child)
{
    channel_dismiss(&family->first);
    while (!family->offspring_id)
        usleep(100);
    channel_ask(&family->offspring, family->offspring_id, 1);
    channel_ask(&family->first, child, 1);
}

static void check_inheritance(void (*start_offspring)(void))
{
    pid_t child = start_family(start_offspring);
    int alone = start_attached(set_of(COUNTING), child);
    int sibling = start_attached(inheriting_set(COUNTING), family->sibling_id);
    int inheriting = start_attached(inheriting_set(COUNTING), child);
    await_offspring(child);
    assert_true(read_first(inheriting) > read_first(alone));
    assert_ok(PAPI_reset(alone));
    assert_ok(PAPI_reset(sibling));
    assert_ok(PAPI_reset(inheriting));
    channel_ask(&family->first, child, 100);
    channel_ask(&family->sibling, family->sibling_id, 2000);
    channel_ask(&family->offspring, family->offspring_id, 30000);
    assert_int_equal(stop_first(alone), SERVING(100));
    assert_int_equal(stop_first(sibling), SERVING(2000));
    assert_int_equal(stop_first(inheriting), SERVING(100) + SERVING(30000));
    assert_false(is_translated(child));
    if (start_offspring != start_program)
        assert_false(is_translated(family->offspring_id));

    int again = start_attached(set_of(COUNTING), family->offspring_id);
    channel_ask(&family->offspring, family->offspring_id, 9);
    assert_int_equal(stop_first(again), RESTART + SERVING(9));
    channel_dismiss(&family->offspring);
    finish(&family->first, child);
}

TEST(only_an_inheriting_set_counts_a_new_thread)
{
    check_inheritance(start_thread);
}

TEST(only_an_inheriting_set_counts_a_forked_child)
{
    check_inheritance(start_copy);
}

TEST(only_an_inheriting_set_counts_a_spawned_program)
{
    check_inheritance(start_program);
}

TEST(a_child_that_no_set_counts_runs_natively)
{
    void (*const ways[])(void) = {start_copy, start_program};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        pid_t child = start_family(ways[i]);
        int set = start_attached(set_of(COUNTING), child);
        await_offspring(child);
        assert_false(is_translated(family->offspring_id));
        assert_in_range(stop_first(set), 1, START_OF_A_TASK);
        channel_dismiss(&family->offspring);
        finish(&family->first, child);
    }
}

static long long count_own_round(const struct channel *channel, int set)
{
    assert_ok(PAPI_start(set));
    channel_serve(channel);
    return stop_first(set);
}

TEST(a_set_that_the_process_starts_meanwhile_counts_on_after_the_detachment)
{
    const struct channel channel = channel_open();
    pid_t child = fork_worker();
    if (child == 0) {
        int own = set_of(COUNTING);
        channel_serve(&channel);
        long long served = count_own_round(&channel, own);
        channel_serve(&channel);
        assert_int_equal(served - count_own_round(&channel, own), SERVING(ROUNDS) + 2LL * RESTART);
        _exit(0);
    }
    channel_ask(&channel, child, 1);
    int set = start_attached(set_of(COUNTING), child);
    channel_dismiss(&channel);
    channel_ask(&channel, child, 1);
    int second = start_attached(set_of(MODELLING), child);
    channel_ask(&channel, child, ROUNDS);
    assert_int_equal(stop_first(second), RESTART + SERVING(ROUNDS));
    stop_first(set);
    channel_dismiss(&channel);
    channel_ask(&channel, child, 1);
    assert_false(is_translated(child));
    channel_dismiss(&channel);
    channel_ask(&channel, child, 1);
    finish(&channel, child);
}

TEST(a_read_fails_if_the_process_runs_an_engine_of_its_own)
{
    const struct channel channel = channel_open();
    pid_t child = fork_worker();
    if (child == 0) {
        int own = set_of(COUNTING);
        long long natively = count_own_round(&channel, own);
        channel_serve(&channel);
        assert_int_equal(count_own_round(&channel, own), natively);
        _exit(0);
    }
    channel_ask(&channel, child, 1);
    channel_dismiss(&channel);
    channel_ask(&channel, child, 1);
    int set = start_attached(set_of(COUNTING), child);
    channel_dismiss(&channel);
    channel_ask(&channel, child, 1);
    assert_fails(PAPI_stop(set, NULL), PAPI_ECLOST, "counts itself in software");
    finish(&channel, child);
}

static void *start_and_end(void *set)
{
    assert_ok(PAPI_start(*(int *)set));
    return NULL;
}

TEST(a_set_outlives_the_thread_that_started_it_and_a_fork_of_its_process)
{
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel);
    int set = set_of(COUNTING);
    pthread_t starter;
    assert_ok(PAPI_attach(set, (unsigned long)child));
    pthread_create(&starter, NULL, start_and_end, &set);
    pthread_join(starter, NULL);
    pid_t copy = fork_test();
    if (copy == 0) {
        PAPI_shutdown();
        exit(0);
    }
    assert_child_succeeds(copy);
    channel_ask(&channel, child, ROUNDS);
    assert_int_equal(read_first(set), RESTART + SERVING(ROUNDS));
    PAPI_shutdown();
    assert_false(is_translated(child));
    finish(&channel, child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(reads_resets_and_restarts_are_exact),
        LIBRARY_TEST(a_later_set_may_need_other_counters_and_models),
        LIBRARY_TEST(counts_outlast_their_process),
        LIBRARY_TEST(only_an_inheriting_set_counts_a_new_thread),
        LIBRARY_TEST(only_an_inheriting_set_counts_a_forked_child),
        LIBRARY_TEST(only_an_inheriting_set_counts_a_spawned_program),
        LIBRARY_TEST(a_child_that_no_set_counts_runs_natively),
        LIBRARY_TEST(a_set_that_the_process_starts_meanwhile_counts_on_after_the_detachment),
        LIBRARY_TEST(a_read_fails_if_the_process_runs_an_engine_of_its_own),
        LIBRARY_TEST(a_set_outlives_the_thread_that_started_it_and_a_fork_of_its_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
