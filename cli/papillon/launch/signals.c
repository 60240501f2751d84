#include "papillon/launch/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/tool.h"

/* A batch system signals the processes of a job one after another. */
enum { PATIENCE_NS = 20000000 };

static struct {
    pid_t pid;
    int channel;
} witness;

/* Else `pkill papillon` would look like a signal to the group. */
static void change_name(char **command)
{
    while (command[1])
        command++;
    char *end = *command + strlen(*command);
    memset(program_invocation_name, 0, (size_t)(end - program_invocation_name));
    prctl(PR_SET_NAME, "signal-witness", 0, 0, 0);
}

/* It holds none of the command's streams open, and ends when the channel does. */
static _Noreturn void testify(int channel)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    dup2(channel, 0);
    closefrom(1);
    for (int number; recv(0, &number, sizeof number, 0) == sizeof number;) {
        sigemptyset(&signals);
        sigaddset(&signals, number);
        bool has_seen = sigtimedwait(&signals, NULL, &(struct timespec){0, PATIENCE_NS}) == number;
        send(0, &has_seen, sizeof has_seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_start(char **command)
{
    int ends[2];
    if (witness.pid)
        return;
    witness.pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (witness.pid < 0)
        tool_fail("cannot make a process: %s", strerror(errno));
    close(ends[witness.pid == 0]);
    if (witness.pid == 0) {
        change_name(command);
        testify(ends[0]);
    }
    witness.channel = ends[1];
}

bool witness_has_seen(int signal)
{
    bool has_seen = false;
    if (send(witness.channel, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal)
        TEMP_FAILURE_RETRY(recv(witness.channel, &has_seen, sizeof has_seen, 0));
    return has_seen;
}

void witness_end(void)
{
    if (witness.pid > 0 && kill(witness.pid, SIGKILL) == 0)
        waitpid(witness.pid, NULL, 0);
    witness.pid = 0;
}
