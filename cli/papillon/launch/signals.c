/* Nothing in a signal tells whether it was sent to this process or to its whole group, as mpirun
 * and shells send them. So a helper process, which `ps` shows as signal-witness, waits in the group
 * and is asked whether it got one too. */
#include "papillon/launch/signals.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/tool.h"

/* A batch system signals the processes of a job one after another. */
enum { PATIENCE_NS = 20000000 };

static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

/* The C library will not name it. */
enum { SIGNAL_OF_THREADS = 33, KERNEL_MASK_SIZE = 8 };

struct kernel_action {
    uint64_t words[4];
};

static struct {
    bool are_blocked, asked_to_stop;
    sigset_t awaited, mask_before;
    void (*on_child)(int);
    struct kernel_action of_threads; /* the C library takes that signal with its first new thread */
} signals;

static struct {
    pid_t pid;
    int channel;
} helper;

/* Else `pkill papillon` would look like a signal to the group. */
static void change_name(char **command)
{
    while (command[1])
        command++;
    char *end = *command + strlen(*command);
    memset(program_invocation_name, 0, (size_t)(end - program_invocation_name));
    prctl(PR_SET_NAME, "signal-witness", 0, 0, 0);
}

/* glibc has closefrom only from 2.34 on. */
static void close_all_but_input(void)
{
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor != STDIN_FILENO && descriptor != dirfd(listing))
            close(descriptor);
    }
    closedir(listing);
}

/* It holds none of the command's streams open, and ends when the channel does. */
static _Noreturn void answer_questions(int channel)
{
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    dup2(channel, 0);
    close_all_but_input();
    for (int number; recv(0, &number, sizeof number, 0) == sizeof number;) {
        sigemptyset(&set);
        sigaddset(&set, number);
        bool has_arrived = sigtimedwait(&set, NULL, &(struct timespec){0, PATIENCE_NS}) == number;
        send(0, &has_arrived, sizeof has_arrived, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void start_helper(char **command)
{
    int ends[2];
    helper.pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (helper.pid < 0)
        tool_fail("cannot make a process: %s", strerror(errno));
    close(ends[helper.pid == 0]);
    if (helper.pid == 0) {
        change_name(command);
        answer_questions(ends[0]);
    }
    helper.channel = ends[1];
}

static bool was_sent_to_group(int signal)
{
    bool has_arrived = false;
    if (send(helper.channel, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal)
        TEMP_FAILURE_RETRY(recv(helper.channel, &has_arrived, sizeof has_arrived, 0));
    return has_arrived;
}

static void do_nothing(int number)
{
    (void)number;
}

/* Unlike an ignored signal, a handled one has its default action again after exec. */
void signals_survive(int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                  NULL);
}

void signals_begin(char **command)
{
    if (signals.are_blocked)
        return;
    signals.are_blocked = true;
    sigemptyset(&signals.awaited);
    sigaddset(&signals.awaited, SIGCHLD);
    for (size_t i = 0; i < LENGTH(passed_on); i++)
        sigaddset(&signals.awaited, passed_on[i]);
    sigprocmask(SIG_BLOCK, &signals.awaited, &signals.mask_before);
    signals.on_child = signal(SIGCHLD, SIG_DFL);
    syscall(SYS_rt_sigaction, SIGNAL_OF_THREADS, NULL, &signals.of_threads, KERNEL_MASK_SIZE);
    start_helper(command);
}

void signals_restore(void)
{
    signal(SIGCHLD, signals.on_child);
    syscall(SYS_rt_sigaction, SIGNAL_OF_THREADS, &signals.of_threads, NULL, KERNEL_MASK_SIZE);
    sigprocmask(SIG_SETMASK, &signals.mask_before, NULL);
}

/* What is sent to the whole process group has reached the command already, and what the command
 * sends must not go back to it. */
static void pass_on(pid_t command, const siginfo_t *info)
{
    int number = info->si_signo;
    bool is_from_terminal = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    bool has_arrived =
        (was_sent_to_group(number) && getpgid(command) == getpgrp()) || is_from_terminal;
    signals.asked_to_stop |= number == SIGINT || number == SIGQUIT || number == SIGTERM;
    if (!has_arrived && info->si_pid != command)
        kill(command, number);
}

sigset_t signals_awaited(void)
{
    return signals.awaited;
}

void signals_wait(pid_t command, const struct timespec *limit)
{
    siginfo_t info;
    if (sigtimedwait(&signals.awaited, &info, limit) > 0 && info.si_signo != SIGCHLD)
        pass_on(command, &info);
}

bool signals_asked_to_stop(void)
{
    return signals.asked_to_stop;
}

/* The rest of them may be told to stop only now, and need as long again. */
void signals_linger(void)
{
    static const struct timespec time_to_store = {0, 500000000};
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    if (sigtimedwait(&stops, NULL, &time_to_store) == SIGTERM)
        nanosleep(&time_to_store, NULL);
}

void signals_end(void)
{
    if (helper.pid > 0 && kill(helper.pid, SIGKILL) == 0)
        waitpid(helper.pid, NULL, 0);
    helper.pid = 0;
}
