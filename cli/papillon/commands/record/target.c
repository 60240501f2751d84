#include "papillon/commands/record/target.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "papillon/launch/ranks.h"
#include "papillon/launch/signals.h"
#include "papillon/sampling/procfs.h"
#include "util/clock.h"

enum { MOST_COMMAND_BYTES = 65536 };

/* Its first thread may end before the others. */
static bool is_alive(int pid)
{
    struct thread_state state;
    return procfs_state(pid, pid, &state) && (!state.is_zombie || state.thread_count > 1);
}

static void check_process(int pid)
{
    long long leader = procfs_field(pid, pid, "status", "Tgid", 10);
    if (leader < 0)
        tool_fail("there is no process %d", pid);
    if (leader != pid)
        tool_fail("%d is a thread. Record its process with --pid %lld", pid, leader);
    if (!is_alive(pid))
        tool_fail("process %d has ended", pid);
    if (pid == getpid())
        tool_fail("process %d is this papillon itself", pid);
}

static sigset_t block_endings(void)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL);
    return set;
}

struct target target_prepare(int pid, char **command, const struct engine_run *engine)
{
    struct target target = {.pid = pid, .is_running = pid, .has_command = *command};
    if (pid)
        check_process(pid);
    if (*command)
        target.launch = launch_prepare(command, engine);
    sigset_t awaited = *command ? signals_awaited() : block_endings();
    if ((target.signals = signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        tool_fail("cannot wait for signals: %s", strerror(errno));
    target.pid = pid ? pid : target.launch.pid;
    return target;
}

struct run_info target_describe(const struct target *target)
{
    if (!target->is_running)
        return ranks_describe_run(target->launch.command);
    struct run_info run = ranks_describe_run((char *[]){NULL});
    char *words = tool_allocate(MOST_COMMAND_BYTES + 1, 1);
    procfs_read(target->pid, target->pid, "cmdline", words, MOST_COMMAND_BYTES);
    for (const char *word = words; *word; word += strlen(word) + 1)
        strings_add(&run.command, word);
    if (!run.command.count)
        strings_add(&run.command, intern_print("process %d", target->pid));
    free(words);
    return run;
}

void target_release(struct target *target)
{
    target->started_ns = clock_ns(CLOCK_MONOTONIC);
    if (target->has_command)
        launch_release(&target->launch);
}

long long target_elapsed_ns(const struct target *target)
{
    return clock_ns(CLOCK_MONOTONIC) - target->started_ns;
}

/* A tracer is told of its tracee's stops, whatever it asks for. */
static bool command_has_ended(const struct target *target)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)target->launch.pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           (info.si_pid && info.si_code != CLD_TRAPPED);
}

bool target_wait(struct target *target, int descriptor, long long until_ns)
{
    struct pollfd awaited[] = {{target->signals, POLLIN, 0}, {descriptor, POLLIN, 0}};
    struct signalfd_siginfo info;
    long long left = until_ns - target_elapsed_ns(target);
    left = left > 0 ? left : 0;
    ppoll(awaited, LENGTH(awaited), &(struct timespec){left / NS_PER_SECOND, left % NS_PER_SECOND},
          NULL);
    if (!awaited[0].revents)
        return target->is_running && !is_alive(target->pid);
    if (!target->has_command)
        return read(target->signals, &info, sizeof info) == sizeof info &&
               info.ssi_signo != SIGCHLD;
    signals_wait(target->launch.pid, &(struct timespec){0});
    return command_has_ended(target) || (target->is_running && signals_asked_to_stop());
}

int target_finish(struct target *target)
{
    close(target->signals);
    if (!target->has_command)
        return 0;
    bool is_ended_here = !command_has_ended(target) && !signals_asked_to_stop();
    if (is_ended_here)
        kill(target->launch.pid, SIGTERM);
    launch_wait(&target->launch, -1);
    launch_reap(&target->launch);
    return is_ended_here ? 0 : target->launch.status;
}
