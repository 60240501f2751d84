#include "child.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"

char *child_program(void)
{
    static char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path))
        fail("cannot find this program: %s", strerror(errno));
    return path;
}

struct child child_start(char *const *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        fail("socketpair: %s", strerror(errno));

    struct child child = {.channel = ends[0]};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error = posix_spawnp(&child.process, command[0], &actions, NULL, command, environ);
    if (error)
        fail("cannot run %s: %s", command[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return child;
}

void child_request(struct child child)
{
    if (send(child.channel, "\n", 1, MSG_NOSIGNAL) != 1)
        fail("a child process ended early");
}

void child_receive(struct child child, void *answer, size_t size)
{
    if (recv(child.channel, answer, size, MSG_WAITALL) != (ssize_t)size)
        fail("a child process gave no answer");
}

void child_finish(struct child child)
{
    int status;
    close(child.channel);
    if (waitpid(child.process, &status, 0) != child.process || status != 0)
        fail("a child process failed");
}

void child_answer(const void *answer, size_t size)
{
    if (write(STDOUT_FILENO, answer, size) != (ssize_t)size)
        fail("cannot answer the parent: %s", strerror(errno));
}
