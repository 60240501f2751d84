/* Only a thread that the poller knows, and finds runnable, is stopped for a sample. The work of one
 * that it overlooks is lost, or put down to whatever that thread does next. */
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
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

/* Leaves an orphan, whose id it sends. Both it and the orphan then sleep. */
static _Noreturn void leave_an_orphan(int channel)
{
    setpgid(0, 0);
    if (write(channel, "", 1) != 1 || read(channel, &(char){0}, 1) != 1)
        _exit(1);
    pid_t parent = fork(), orphan = parent == 0 ? fork() : 0;
    if (orphan > 0)
        _exit(write(channel, &orphan, sizeof orphan) != sizeof orphan);
    if (parent > 0)
        waitpid(parent, NULL, 0);
    _exit(read(channel, &(char){0}, 1) != 0);
}

/* Rounds without a pause meet each moment of the forks and of the exit. */
TEST(an_orphan_is_found_whenever_its_parent_ends)
{
    for (int round = 0; round < 200; round++) {
        struct tasks tasks = {0};
        struct task_poller poller = {.finds_tasks = true};
        int ends[2];
        pid_t orphan;
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        pid_t child = fork_test();
        if (child == 0 && close(ends[0]) == 0)
            leave_an_orphan(ends[1]);
        assert_int_equal(read(ends[0], &(char){0}, 1), 1);
        tasks_fork(&tasks, NULL, child, child);
        task_poller_start(&poller, &tasks);
        assert_int_equal(write(ends[0], "", 1), 1);
        while (recv(ends[0], &orphan, sizeof orphan, MSG_DONTWAIT) != sizeof orphan)
            task_poller_poll(&poller, &tasks);
        for (int i = 0; i < 5000 && !tasks_find(&tasks, orphan); i++, usleep(1000))
            task_poller_poll(&poller, &tasks);
        bool is_found = tasks_find(&tasks, orphan);
        assert_true(close(ends[0]) == 0 && close(ends[1]) == 0);
        assert_child_succeeds(child);
        task_poller_free(&poller);
        tasks_free(&tasks);
        assert_true(is_found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_of_a_few_threads_is_seen_to_wake_from_a_long_sleep),
        cmocka_unit_test(one_of_many_threads_is_seen_to_wake_from_a_short_sleep),
        cmocka_unit_test(an_orphan_is_found_whenever_its_parent_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
