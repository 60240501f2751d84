#include "papillon/launch/launch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/tool.h"
#include "papillon/launch/signals.h"
#include "util/clock.h"
#include "util/run.h"

static int status_for(int cause)
{
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Unlike read and write, recv and send do not count as the process's I/O. */
static _Noreturn void become(char **command, const struct engine_run *run, int channel)
{
    char go;
    if (recv(channel, &go, 1, 0) == 1) {
        signals_restore();
        if (run)
            engine_run_exec(run, command);
        else
            execvp(command[0], command);
        int cause = errno;
        send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
        _exit(status_for(cause));
    }
    _exit(EXIT_NOT_FOUND);
}

struct launch launch_prepare(char **command, const struct engine_run *run)
{
    int ends[2];
    fflush(NULL);
    signals_begin(command);
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid < 0)
        tool_fail("cannot make a process: %s", strerror(errno));
    close(ends[pid == 0]);
    if (pid == 0)
        become(command, run, ends[0]);
    return (struct launch){.command = command, .pid = pid, .channel = ends[1]};
}

long long launch_elapsed_ns(const struct launch *launch)
{
    return clock_ns(CLOCK_MONOTONIC) - launch->started_ns;
}

void launch_release(struct launch *launch)
{
    static bool has_run;
    int cause;
    launch->started_ns = clock_ns(CLOCK_MONOTONIC);
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    if (read(launch->channel, &cause, sizeof cause) == sizeof cause) {
        tool_complain("cannot run %s: %s", launch->command[0], strerror(cause));
        if (!has_run)
            exit(status_for(cause));
    }
    has_run = true;
    close(launch->channel);
}

static void check_wait(const struct launch *launch, long result)
{
    if (result < 0)
        tool_fail("cannot wait for %s: %s", launch->command[0], strerror(errno));
}

bool launch_wait(struct launch *launch, long long until_ns)
{
    for (;;) {
        siginfo_t ended = {0};
        check_wait(launch, waitid(P_PID, (id_t)launch->pid, &ended, WEXITED | WNOHANG | WNOWAIT));
        launch->elapsed_ns = launch_elapsed_ns(launch);
        long long left = until_ns - launch->elapsed_ns;
        if (ended.si_pid || (until_ns >= 0 && left <= 0))
            return ended.si_pid;
        struct timespec limit = {left / NS_PER_SECOND, left % NS_PER_SECOND};
        signals_wait(launch->pid, until_ns < 0 ? NULL : &limit);
    }
}

void launch_reap(struct launch *launch)
{
    check_wait(launch, wait4(launch->pid, &launch->status, 0, &launch->usage));
}

int launch_exit_status(int status)
{
    return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

int launch_finish(int status)
{
    signals_end();
    if ((status != 0 || signals_asked_to_stop()) && run_ranks_on_node() > 1)
        signals_linger();
    if (WIFSIGNALED(status)) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, WTERMSIG(status));
        fflush(NULL);
        prctl(PR_SET_DUMPABLE, 0); /* a core file would replace the command's */
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(WTERMSIG(status));
    }
    return launch_exit_status(status);
}
