/* A child that exits with no signal is hidden from wait, but exec would give it one. So such a
 * child only starts the helper, and ends.
 *
 * Both run in the caller's memory, on its thread-local storage, while it waits. They make only raw
 * system calls, since a sanitizer or a profiler that wraps the C library would take them for it. */
#include "base/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNWATCHED __attribute__((no_sanitize("address", "thread", "undefined")))

enum { STACK_SIZE = 64 * 1024, SIGNAL_SET_SIZE = _NSIG / 8 };

/* The C library's clone, under the name that nobody wraps. */
int unwrapped_clone(int (*run)(void *), void *stack, int flags, void *argument,
                    ...) __asm__("__clone");

struct launch {
    const char *path;
    const char *const *arguments, *const *environment;
    int input;
    rlim_t descriptor_limit; /* Valgrind keeps its own above the one that it shows */
    char *second_stack;
    volatile int failure;
};

UNWATCHED static void close_listed(const struct launch *launch, long folder, const char *name)
{
    long number = 0;
    for (; *name >= '0' && *name <= '9'; name++)
        number = 10 * number + (*name - '0');
    if (number != STDIN_FILENO && number != folder && (rlim_t)number < launch->descriptor_limit)
        syscall(SYS_close, number);
}

/* Before the caller goes on, so that whatever it closes next is really closed. */
UNWATCHED static int keep_only_input(const struct launch *launch)
{
    _Alignas(struct dirent64) char entries[4096];
    if (launch->input == STDIN_FILENO ? syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0) < 0
                                      : syscall(SYS_dup3, launch->input, STDIN_FILENO, 0) < 0)
        return errno;
    long size, folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC);
    if (folder < 0)
        return errno;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
            close_listed(launch, folder, entries + at + offsetof(struct dirent64, d_name));
    return size < 0 ? errno : 0;
}

UNWATCHED static int become_helper(void *context)
{
    struct launch *launch = context;
    syscall(SYS_setsid);
    if (!(launch->failure = keep_only_input(launch))) {
        syscall(SYS_execve, launch->path, launch->arguments, launch->environment);
        launch->failure = errno;
    }
    return 0;
}

UNWATCHED static int start_helper(void *context)
{
    struct launch *launch = context;
    int helper = unwrapped_clone(become_helper, launch->second_stack,
                                 CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    if (helper < 0)
        launch->failure = errno;
    else if (launch->failure)
        syscall(SYS_wait4, helper, NULL, 0, NULL);
    return 0;
}

int spawn_orphan(const char *path, const char *const *arguments, const char *const *environment,
                 int input)
{
    struct rlimit descriptors = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    const size_t size = 2 * (size_t)STACK_SIZE;
    char *stacks =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stacks == MAP_FAILED)
        return errno;
    struct launch launch = {
        path, arguments, environment, input, descriptors.rlim_max, stacks + STACK_SIZE, 0};
    sigset_t all, before;
    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, SIGNAL_SET_SIZE);
    int child = unwrapped_clone(start_helper, stacks + size, CLONE_VM | CLONE_VFORK, &launch);
    if (child < 0)
        launch.failure = errno;
    else
        syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, SIGNAL_SET_SIZE);
    munmap(stacks, size);
    return launch.failure;
}
