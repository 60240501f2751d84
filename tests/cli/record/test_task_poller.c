/* Only a thread that the poller finds runnable is stopped for a sample. One that it overlooked just
 * after a sleep would have that work put down to whatever it does next. */
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "papillon/sampling/task_poller.h"
#include "support/check.h"
#include "support/process.h"
#include "util/clock.h"

enum { ROUNDS = 10, RECENT_MS = 50, FEW_THREADS = 8 };

/* It sleeps until a byte comes through the pipe, and then runs until it is killed. */
static struct task *add_sleeper(struct tasks *tasks, int pipe_end)
{
    pid_t child = fork_test();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (volatile bool runs = read(pipe_end, &(char){0}, 1) == 1; runs;)
            continue;
        _exit(1);
    }
    return tasks_fork(tasks, NULL, child, child);
}

/* True if the poller has overlooked a waking thread, which it had seen to run within `within_ms`.
 */
static bool overlooks(int others, int sleep_ms, long long within_ms)
{
    struct tasks tasks = {0};
    struct task_poller poller = {.wants_waking = true};
    int own[2], idle[2];
    assert_int_equal(pipe(own), 0);
    assert_int_equal(pipe(idle), 0);
    for (int i = 0; i < others; i++)
        add_sleeper(&tasks, idle[0]);
    const struct task *task = add_sleeper(&tasks, own[0]);
    for (task_poller_start(&poller, &tasks); task_poller_item(&poller, task)->state.is_runnable;
         task_poller_poll(&poller, &tasks))
        usleep(1000);
    usleep((useconds_t)sleep_ms * 1000);
    task_poller_poll(&poller, &tasks);

    assert_int_equal(write(own[1], "", 1), 1);
    task_poller_poll(&poller, &tasks);
    const struct polled_task *polled = task_poller_item(&poller, task);
    bool is_overlooked =
        !polled->state.is_runnable && (poller.now_ns - polled->ran_ns) / NS_PER_MS < within_ms;

    for (size_t i = 0; i < tasks.count; i++)
        assert_true(kill(tasks.all[i]->tid, SIGKILL) == 0 && wait(NULL) > 0);
    for (int i = 0; i < 2; i++)
        assert_true(close(own[i]) == 0 && close(idle[i]) == 0);
    task_poller_free(&poller);
    tasks_free(&tasks);
    return is_overlooked;
}

TEST(one_of_a_few_threads_is_seen_to_wake_from_a_long_sleep)
{
    for (int round = 0; round < ROUNDS; round++)
        assert_false(overlooks(FEW_THREADS - 1, RECENT_MS + 10, LLONG_MAX));
}

TEST(one_of_many_threads_is_seen_to_wake_from_a_short_sleep)
{
    for (int round = 0; round < ROUNDS; round++)
        assert_false(overlooks(2 * FEW_THREADS, 2, RECENT_MS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_of_a_few_threads_is_seen_to_wake_from_a_long_sleep),
        cmocka_unit_test(one_of_many_threads_is_seen_to_wake_from_a_short_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
