/* Attaching for a caller that traces the process itself, and the refusals. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker.h"

static int wait_status(pid_t child, int flags)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, flags), child);
    return status;
}

static void assert_nothing_to_wait_for(pid_t child)
{
    assert_int_equal(waitpid(child, NULL, WNOHANG | WUNTRACED), 0);
}

static volatile sig_atomic_t child_signals;

static void count_child_signal(int signal)
{
    (void)signal;
    child_signals++;
}

/* Through a start and a stop. */
static void assert_stop_is_undisturbed(pid_t child)
{
    struct {
        siginfo_t info;
        struct user_regs_struct registers;
    } seen[2] = {0};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(ptrace(PTRACE_GETSIGINFO, child, 0, &seen[i].info), 0);
        assert_int_equal(ptrace(PTRACE_GETREGS, child, 0, &seen[i].registers), 0);
        child_signals = 0;
        signal(SIGCHLD, count_child_signal);
        if (i == 0)
            assert_int_equal(stop_first(start_attached(set_of(COUNTING), child)), 0);
        signal(SIGCHLD, SIG_DFL);
        assert_int_equal(child_signals, 0);
    }
    assert_memory_equal(&seen[0], &seen[1], sizeof *seen);
}

static void count_and_finish(const struct channel *channel, pid_t child)
{
    int set = start_attached(set_of(COUNTING), child);
    assert_nothing_to_wait_for(child);
    assert_int_equal(ptrace(PTRACE_CONT, child, 0, 0), 0);
    channel_ask(channel, child, 1);
    assert_ok(PAPI_reset(set));
    channel_ask(channel, child, 1000);
    assert_int_equal(read_first(set), SERVING(1000));
    channel_dismiss(channel);
    assert_int_equal(wait_status(child, 0), 0);
    assert_true(stop_first(set) > SERVING(1000));
}

TEST(a_signals_stop_and_its_status_stay)
{
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel);
    assert_int_equal(ptrace(PTRACE_SEIZE, child, 0, 0), 0);
    sigqueue(child, SIGUSR1, (union sigval){.sival_int = 42});
    await_state(child, 't');
    assert_stop_is_undisturbed(child);
    assert_int_equal(wait_status(child, WNOHANG), W_STOPCODE(SIGUSR1));
    assert_stop_is_undisturbed(child);
    assert_nothing_to_wait_for(child);
    count_and_finish(&channel, child);
}

TEST(an_interruption_and_its_status_stay)
{
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel);
    assert_int_equal(ptrace(PTRACE_SEIZE, child, 0, 0), 0);
    ptrace(PTRACE_INTERRUPT, child, 0, 0);
    await_state(child, 't');
    assert_stop_is_undisturbed(child);
    assert_int_equal(wait_status(child, WNOHANG) >> 16, PTRACE_EVENT_STOP);
    count_and_finish(&channel, child);
}

TEST(a_program_is_counted_from_the_stop_at_its_exec)
{
    for (int by_event = 0; by_event < 2; by_event++) {
        const struct channel channel = channel_open();
        char input[16], output[16];
        snprintf(input, sizeof input, "%d", channel.requests[0]);
        snprintf(output, sizeof output, "%d", channel.answers[1]);
        pid_t child = fork_worker();
        if (child == 0) {
            ptrace(PTRACE_TRACEME, 0, 0, 0);
            raise(SIGSTOP);
            setenv("ASAN_OPTIONS", "detect_leaks=0", true); /* which would need ptrace */
            execl(TARGET, TARGET, "serve", input, output, NULL);
            _exit(1);
        }
        wait_status(child, 0);
        ptrace(PTRACE_SETOPTIONS, child, 0, by_event ? PTRACE_O_TRACEEXEC : 0);
        ptrace(PTRACE_CONT, child, 0, 0);
        assert_int_equal(WSTOPSIG(wait_status(child, 0)), SIGTRAP);
        count_and_finish(&channel, child);
    }
}

TEST(a_parent_hears_nothing_of_an_attachment)
{
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel);
    child_signals = 0;
    signal(SIGCHLD, count_child_signal);
    stop_first(start_attached(set_of(COUNTING), child));
    signal(SIGCHLD, SIG_DFL);
    assert_int_equal(child_signals, 0);
    assert_int_equal(waitpid(-1, NULL, WNOHANG | WUNTRACED | __WALL), 0);
    channel_dismiss(&channel);
    assert_child_succeeds(child);
}

/* ---- Refusals ---- */

static void assert_refused(pid_t task, int code, const char *words)
{
    int set = set_of(COUNTING), result = PAPI_attach(set, (unsigned long)task);
    assert_fails(result == PAPI_OK ? PAPI_start(set) : result, code, words);
}

static struct channel line;
static pid_t worker;

/* It must be as it was, and still work. */
static void with_worker(void (*prepare)(void), void (*test)(void))
{
    line = channel_open();
    if ((worker = fork_worker()) == 0) {
        if (prepare)
            prepare();
        channel_serve(&line);
        _exit(0);
    }
    channel_ask(&line, worker, 1);
    char *before = describe_process(worker);
    in_child(test);
    channel_ask(&line, worker, 1);
    assert_process_is(worker, before);
    channel_dismiss(&line);
    assert_child_succeeds(worker);
}

static void count_worker(void)
{
    int set = start_attached(set_of(COUNTING), worker);
    channel_ask(&line, worker, 1000);
    assert_int_equal(stop_first(set), RESTART + SERVING(1000));
}

static void meet_other_tracer(void)
{
    assert_refused(worker, PAPI_EPERM, "has a tracer already");
}

static void trace_worker(void)
{
    assert_int_equal(ptrace(PTRACE_SEIZE, worker, 0, 0), 0);
    assert_refused(worker, PAPI_ENOSUPP, "attach while it is stopped");
    in_child(meet_other_tracer);
}

TEST(another_tracer_or_a_running_tracee_is_refused)
{
    with_worker(NULL, trace_worker);
}

static void meet_other_reader(void)
{
    assert_refused(worker, PAPI_ENOSUPP, "being counted in software already");
}

static void count_twice(void)
{
    int set = start_attached(set_of(COUNTING), worker);
    in_child(meet_other_reader);
    channel_ask(&line, worker, 3);
    assert_int_equal(stop_first(set), RESTART + SERVING(3));
}

static void count_itself(void)
{
    assert_ok(PAPI_start(set_of(COUNTING)));
}

TEST(a_process_that_is_being_counted_is_refused)
{
    with_worker(NULL, count_twice);
    with_worker(count_itself, meet_other_reader);
}

static void forbid(unsigned number, unsigned action)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter_system_calls(filter, sizeof filter / sizeof *filter);
}

static void forbid_shared_memory(void)
{
    forbid(SYS_shmat, SECCOMP_RET_KILL_PROCESS);
}

static void forbid_reboot(void)
{
    forbid(SYS_reboot, SECCOMP_RET_KILL_PROCESS);
}

static void meet_filter(void)
{
    assert_refused(worker, PAPI_ENOSUPP, "has a seccomp filter");
}

static void meet_own_filter(void)
{
    forbid(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
    assert_refused(worker, PAPI_EPERM, "a seccomp filter forbids ptrace");
}

static void share_filter(void)
{
    forbid_reboot();
    with_worker(NULL, count_worker);
    with_worker(forbid_shared_memory, meet_filter);
}

TEST(a_filter_is_refused_unless_the_engines_calls_pass)
{
    with_worker(forbid_shared_memory, meet_filter);
    with_worker(NULL, meet_own_filter);
    in_child(share_filter);
}

static void count_without_helper(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_UNTRACED, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    line = channel_open();
    worker = start_worker(&line);
    filter_system_calls(filter, sizeof filter / sizeof *filter);
    child_signals = 0;
    signal(SIGCHLD, count_child_signal);
    count_worker();
    assert_int_equal(child_signals, 0);
    assert_false(is_translated(worker));
    assert_nothing_to_wait_for(worker);
}

/* As under Yama, which lets only an ancestor trace. */
TEST(the_calling_thread_traces_where_no_helper_can)
{
    if (prctl(PR_GET_SECCOMP) != 0)
        skip_because("this process has a seccomp filter");
    in_child(count_without_helper);
}

static void limit_memory(void)
{
    long pages = 0;
    char text[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (fgets(text, sizeof text, file))
        pages = strtol(text, NULL, 10);
    fclose(file);
    rlim_t most = (rlim_t)pages * 4096 + (1 << 20);
    become_ordinary_user();
    setrlimit(RLIMIT_AS, &(struct rlimit){most, most});
}

static void meet_limit(void)
{
    assert_refused(worker, PAPI_ENOSUPP, "limits on memory");
}

TEST(a_process_without_room_is_left_as_it_was)
{
    if (geteuid() == 0 && prctl(PR_CAPBSET_READ, CAP_SYS_PTRACE) != 1)
        skip_because("only an unconfined root can attach to such a process");
    with_worker(limit_memory, meet_limit);
}

/* Root in a container has not. */
static void need_all_of_root(void)
{
    pid_t child = fork_test();
    if (child == 0)
        _exit(prctl(PR_GET_SECCOMP) != 0 || prctl(PR_CAPBSET_READ, CAP_SYS_PTRACE) != 1 ||
              unshare(CLONE_NEWIPC) != 0);
    if (wait_status(child, 0) != 0)
        skip_because("only an unconfined root can attach to such a process");
}

static void meet_other_user(void)
{
    become_ordinary_user();
    assert_refused(worker, PAPI_EPERM, "belongs to another user");
}

static void enter_container(void)
{
    assert_int_equal(unshare(CLONE_NEWIPC | CLONE_NEWNS), 0);
    assert_int_equal(chroot("/proc/self/fdinfo"), 0);
    become_ordinary_user();
    forbid_reboot();
}

TEST(only_root_counts_another_user_or_a_container)
{
    need_all_of_root();
    with_worker(NULL, meet_other_user);
    with_worker(become_ordinary_user, count_worker);
    with_worker(enter_container, count_worker);
}

static void *refuse_own_process(void *unused)
{
    assert_refused(getpid(), PAPI_ENOSUPP, "the caller's own process");
    return unused;
}

TEST(an_own_thread_or_an_ended_process_is_refused)
{
    pthread_t thread;
    pthread_create(&thread, NULL, refuse_own_process, NULL);
    pthread_join(thread, NULL);
    pid_t child = fork_test();
    if (child == 0)
        _exit(0);
    await_state(child, 'Z');
    assert_refused(child, PAPI_ESYS, "there is no process");
    assert_child_succeeds(child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_signals_stop_and_its_status_stay),
        LIBRARY_TEST(an_interruption_and_its_status_stay),
        LIBRARY_TEST(a_program_is_counted_from_the_stop_at_its_exec),
        LIBRARY_TEST(a_parent_hears_nothing_of_an_attachment),
        LIBRARY_TEST(another_tracer_or_a_running_tracee_is_refused),
        LIBRARY_TEST(a_process_that_is_being_counted_is_refused),
        LIBRARY_TEST(a_filter_is_refused_unless_the_engines_calls_pass),
        LIBRARY_TEST(the_calling_thread_traces_where_no_helper_can),
        LIBRARY_TEST(a_process_without_room_is_left_as_it_was),
        LIBRARY_TEST(only_root_counts_another_user_or_a_container),
        LIBRARY_TEST(an_own_thread_or_an_ended_process_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
