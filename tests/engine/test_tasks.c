/* Threads and programs that start or end in a counted region take nothing of the engine with them.
 */
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/scenario.h"

static char *const inspection[] = {"/proc/self/exe", "inspect", NULL};

static void do_nothing(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
}

/* One signal is blocked, one ignored and one handled. */
static void arrange_signals(void)
{
    sigset_t mask;
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, number == SIGHUP ? SIG_IGN : SIG_DFL);
    install_handler(SIGUSR2, do_nothing, 0);
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

static void assert_arranged_mask(void)
{
    uint64_t mask = 0;
    assert_int_equal(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask), 0);
    assert_int_equal(mask, 1U << (SIGUSR1 - 1));
}

static void assert_native_and_arranged(void)
{
    unsigned long base = 1;
    assert_arranged_mask();
    assert_true(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == 0);
}

/* What the new program does. A sanitizer installs handlers of its own. */
static int inspect(void)
{
    assert_native_and_arranged();
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0)
            continue;
        assert_int_equal(action.sa_handler == SIG_IGN, number == SIGHUP);
        assert_true(number == SIGHUP || action.sa_handler == SIG_DFL || IS_SANITIZED);
    }
    assert_int_equal(open_descriptors(), 3 + 3); /* with ".", ".." and the listing's own */
    return 0;
}

static void arrange_for_a_new_program(void)
{
    arrange_signals();
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        if (descriptor > STDERR_FILENO)
            fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        else if (fcntl(descriptor, F_GETFD) < 0)
            assert_int_equal(open("/dev/null", O_RDWR), descriptor);
    }
}

static void become_inspector(void)
{
    execv(inspection[0], inspection);
    fail();
}

TEST(exec_passes_on_the_applications_mask_dispositions_and_descriptors)
{
    assert_invisible(.before = arrange_for_a_new_program, .inside = become_inspector);
}

static void fail_to_exec(void)
{
    assert_true(execv("/", inspection) == -1 && errno == EACCES);
    assert_arranged_mask();
    raise(SIGUSR2);
}

TEST(counting_goes_on_after_an_exec_that_fails)
{
    assert_invisible(.before = arrange_signals, .inside = fail_to_exec);
}

static void spawn_inspector(void)
{
    pid_t child;
    assert_int_equal(posix_spawn(&child, inspection[0], NULL, NULL, inspection, environ), 0);
    assert_child_succeeds(child);
    assert_int_equal(posix_spawn(&child, "/", NULL, NULL, inspection, environ), EACCES);
    assert_arranged_mask();
}

TEST(posix_spawn_passes_on_the_same_and_reports_its_failure)
{
    assert_invisible(.before = arrange_for_a_new_program, .inside = spawn_inspector);
}

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
static void vfork_inspector(void)
{
    static volatile bool has_run;
    pid_t child = vfork();
    if (child == 0) {
        has_run = true;
        execv(inspection[0], inspection);
        _exit(1);
    }
    assert_true(has_run);
    assert_child_succeeds(child);
    assert_arranged_mask();
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

TEST(a_child_of_vfork_shares_memory_and_passes_on_the_same)
{
    assert_invisible(.before = arrange_for_a_new_program, .inside = vfork_inspector);
}

static void start_thread_and_child(void)
{
    on_another_thread(assert_native_and_arranged);
    in_child(assert_native_and_arranged);
}

TEST(a_new_thread_and_a_forked_child_have_the_applications_mask)
{
    assert_invisible(.before = arrange_signals, .inside = start_thread_and_child);
}

static volatile pid_t forked = -1;

static void fork_in_handler(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    forked = fork();
}

static void return_from_handler_twice(void)
{
    install_handler(SIGUSR2, fork_in_handler, 0);
    raise(SIGUSR2);
    if (forked == 0) {
        assert_native_and_arranged();
        _exit(0);
    }
    assert_child_succeeds(forked);
}

TEST(a_child_that_is_forked_in_a_handler_returns_from_it)
{
    assert_invisible(.before = arrange_signals, .inside = return_from_handler_twice);
}

static int set;

static void count_and_exit_directly(void)
{
    assert_ok(PAPI_start(set));
    run_a_million();
    syscall(SYS_exit, 0);
}

static void end_thread_without_libc(const char *events)
{
    long long values[2];
    set = set_of(events);
    on_another_thread(count_and_exit_directly);
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0] / MILLION, 1);
    assert_int_equal(net_count(events, run_a_million), MILLION);
}

TEST(a_thread_that_exits_by_system_call_leaves_its_count)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer must see each thread end");
    in_each_mode(end_thread_without_libc);
}

enum { CROWD = 256, SMALL_STACK = 1 << 18 };

static pthread_barrier_t all_counting;

static void *count_in_a_crowd(void *events)
{
    long long before[2], after[2];
    int own_set = set_of(events);
    assert_ok(PAPI_start(own_set));
    pthread_barrier_wait(&all_counting);
    PAPI_read(own_set, before);
    run_a_million();
    assert_ok(PAPI_read(own_set, after));
    assert_in_range(after[0] - before[0], MILLION, MILLION + 50);
    pthread_barrier_wait(&all_counting);
    assert_ok(PAPI_stop(own_set, after));
    destroy_set(own_set);
    return NULL;
}

static void *wait_in_a_crowd(void *unused)
{
    void *volatile block = malloc(1);
    pthread_barrier_wait(&all_counting);
    free(block);
    return unused;
}

static PAPI_dmem_info_t memory_after_a_crowd(void *(*work)(void *), const char *events)
{
    pthread_t threads[CROWD];
    pthread_attr_t attributes;
    PAPI_dmem_info_t memory;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    for (int i = 0; i < CROWD; i++)
        assert_int_equal(pthread_create(&threads[i], &attributes, work, (void *)events), 0);
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
    assert_ok(PAPI_get_dmem_info(&memory));
    return memory;
}

/* The first crowd has libc make its arenas and its cache of stacks. Sizes are in kilobytes. */
static void count_a_crowd(const char *events)
{
    pthread_barrier_init(&all_counting, NULL, CROWD);
    net_count(events, run_a_million);
    PAPI_dmem_info_t before = memory_after_a_crowd(wait_in_a_crowd, NULL);
    PAPI_dmem_info_t after = memory_after_a_crowd(count_in_a_crowd, events);
    if (IS_SANITIZED) {
        skip_part_because("a sanitizer keeps freed memory for a while");
        return;
    }
    assert_true(after.size - before.size < CROWD * 512LL);
    assert_true(after.resident - before.resident < CROWD * 64LL);
}

TEST(hundreds_of_threads_count_at_once_and_give_their_memory_back)
{
    in_each_mode(count_a_crowd);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(exec_passes_on_the_applications_mask_dispositions_and_descriptors),
        LIBRARY_TEST(counting_goes_on_after_an_exec_that_fails),
        LIBRARY_TEST(posix_spawn_passes_on_the_same_and_reports_its_failure),
        LIBRARY_TEST(a_child_of_vfork_shares_memory_and_passes_on_the_same),
        LIBRARY_TEST(a_new_thread_and_a_forked_child_have_the_applications_mask),
        LIBRARY_TEST(a_child_that_is_forked_in_a_handler_returns_from_it),
        LIBRARY_TEST(a_thread_that_exits_by_system_call_leaves_its_count),
        LIBRARY_TEST(hundreds_of_threads_count_at_once_and_give_their_memory_back),
    };
    (void)arguments;
    return count > 1 ? inspect() : cmocka_run_group_tests(tests, NULL, NULL);
}
