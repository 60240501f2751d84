/* The order of the hooks, whatever the order in which they were asked for. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hooks.h"
#include "base/lock.h"
#include "support/check.h"

static char calls[8];

static void note(char letter)
{
    calls[strlen(calls)] = letter;
}

static void for_sets(void)
{
    note('s');
}

static void for_regions(void)
{
    lock_take(LOCK_REGIONS);
    note('r');
    lock_release(LOCK_REGIONS);
}

static void *arm_backwards(void *unused)
{
    hooks_arm_exit(EXIT_HOOK_REGIONS);
    hooks_arm_exit(EXIT_HOOK_SETS);
    return unused;
}

static void *arm_regions(void *unused)
{
    hooks_arm_exit(EXIT_HOOK_REGIONS);
    return unused;
}

static const char *calls_after(void *(*body)(void *))
{
    pthread_t thread;
    memset(calls, 0, sizeof calls);
    assert_int_equal(pthread_create(&thread, NULL, body, NULL), 0);
    pthread_join(thread, NULL);
    return calls;
}

TEST(a_thread_runs_the_hooks_that_it_armed_once_and_in_order)
{
    hooks_set_exit(EXIT_HOOK_SETS, for_sets);
    hooks_set_exit(EXIT_HOOK_REGIONS, for_regions);
    assert_string_equal(calls_after(arm_backwards), "sr");
    assert_string_equal(calls_after(arm_regions), "r");
}

TEST(only_the_child_runs_the_fork_hooks_and_it_may_take_locks)
{
    int status;
    memset(calls, 0, sizeof calls);
    assert_int_equal(hooks_set_fork(FORK_HOOK_REGIONS, for_regions), 0);
    assert_int_equal(hooks_set_fork(FORK_HOOK_SETS, for_sets), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(strcmp(calls, "sr") != 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_string_equal(calls, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_runs_the_hooks_that_it_armed_once_and_in_order),
        cmocka_unit_test(only_the_child_runs_the_fork_hooks_and_it_may_take_locks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
