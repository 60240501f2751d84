/* A child that exits with no signal is hidden from wait, but exec would give it one. So such a
 * child only starts the helper, and then ends or stays as its stand-in.
 *
 * Both run in the caller's memory, on its thread-local storage, while it waits. They make only raw
 * system calls, since a sanitizer or a profiler that wraps the C library would take them for it. */
#include "base/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bare_call.h"
#include "base/stand_in.h"

enum { STACK_SIZE = 64 * 1024, SIGNAL_SET_SIZE = _NSIG / 8 };

/* The C library's clone, under the name that nobody wraps. */
int unwrapped_clone(int (*run)(void *), void *stack, int flags, void *argument,
                    ...) __asm__("__clone");

/* A mapping of its own, which a stand-in keeps. */
struct launch {
    char helpers_stack[STACK_SIZE];
    char childs_stack[STACK_SIZE];
    const struct helper *helper;
    rlim_t descriptor_limit; /* Valgrind keeps its own above the one that it shows */
    volatile int failure;
    struct stand_in stand_in;
};

UNWATCHED static void close_listed(const struct launch *launch, long folder, const char *name)
{
    long number = 0;
    if (*name == '.')
        return;
    for (; *name; name++)
        number = 10 * number + (*name - '0');
    for (int i = 0; i < launch->helper->file_count; i++)
        if (number == launch->helper->files[i])
            return;
    if (number != folder && (rlim_t)number < launch->descriptor_limit)
        syscall(SYS_close, number);
}

/* Before the caller goes on, so that whatever it closes next is really closed. */
UNWATCHED static bool close_others(const struct launch *launch)
{
    _Alignas(struct dirent64) char entries[4096];
    long size, folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC);
    if (folder < 0)
        return false;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
            close_listed(launch, folder, entries + at + offsetof(struct dirent64, d_name));
    return size == 0 && syscall(SYS_close, folder) == 0;
}

/* By way of higher numbers, since one may be where another is to go. */
UNWATCHED static bool renumber_files(const struct helper *helper)
{
    long copies[SPAWN_MOST_FILES];
    int count = helper->file_count;
    for (int i = 0; i < count; i++)
        if ((copies[i] = syscall(SYS_fcntl, helper->files[i], F_DUPFD_CLOEXEC, count)) < 0)
            return false;
    for (int i = 0; i < count; i++)
        if (syscall(SYS_dup3, copies[i], i, 0) < 0)
            return false;
    return true;
}

UNWATCHED static int become_helper(void *context)
{
    struct launch *launch = context;
    const struct helper *helper = launch->helper;
    if (renumber_files(helper))
        syscall(SYS_execve, helper->path, helper->arguments, helper->environment);
    launch->failure = errno;
    return 0;
}

/* Returns its process id, unless the launch has a failure. */
UNWATCHED static pid_t start_helper(struct launch *launch)
{
    syscall(SYS_setsid);
    pid_t helper = close_others(launch)
                       ? unwrapped_clone(become_helper, launch->helpers_stack + STACK_SIZE,
                                         CLONE_VM | CLONE_VFORK | SIGCHLD, launch)
                       : -1;
    if (helper < 0)
        launch->failure = errno;
    else if (launch->failure)
        syscall(SYS_wait4, helper, NULL, 0, NULL);
    return helper;
}

UNWATCHED static int leave_orphan(void *context)
{
    start_helper(context);
    return 0;
}

UNWATCHED static int become_stand_in(void *context)
{
    struct launch *launch = context;
    stand_in_prepare();
    launch->stand_in.helper = start_helper(launch);
    if (launch->failure)
        return 0;
    for (int i = 0; i < launch->helper->file_count; i++)
        syscall(SYS_close, launch->helper->files[i]);
    stand_in_stay(&launch->stand_in);
}

/* Waits until the child has ended, or has said that it stays. */
static pid_t start_child(int (*run)(void *), int flags, struct launch *launch)
{
    _Atomic int *is_starting = &launch->stand_in.is_starting;
    pid_t child = unwrapped_clone(run, launch->childs_stack + STACK_SIZE, CLONE_VM | flags, launch,
                                  NULL, NULL, is_starting);
    if (child < 0)
        launch->failure = errno;
    while (child > 0 && *is_starting)
        bare_call((long)is_starting, FUTEX_WAIT, true, 0, SYS_futex);
    return child;
}

static int run_child(int (*run)(void *), const struct helper *helper)
{
    bool is_to_stay = run == become_stand_in;
    struct rlimit descriptors = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    size_t page = (size_t)getpagesize(), size = (sizeof(struct launch) + page - 1) / page * page;
    struct launch *launch =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (launch == MAP_FAILED)
        return errno;
    launch->helper = helper;
    launch->descriptor_limit = descriptors.rlim_max;
    launch->failure = helper ? 0 : ENOTSUP;
    launch->stand_in = (struct stand_in){
        .program = getpid(), .memory = (char *)launch, .size = size, .is_starting = is_to_stay};
    sigset_t all, before;
    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, SIGNAL_SET_SIZE);
    pid_t child = start_child(run, is_to_stay ? CLONE_CHILD_CLEARTID : CLONE_VFORK, launch);
    int failure = launch->failure;
    if (failure || !is_to_stay) {
        if (child > 0)
            syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
        munmap(launch, size);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, SIGNAL_SET_SIZE);
    return failure;
}

int spawn_orphan(const struct helper *helper)
{
    return run_child(leave_orphan, helper);
}

int spawn_under_stand_in(const struct helper *helper)
{
    return run_child(become_stand_in, helper);
}

UNWATCHED static int show_sharing(void *context)
{
    ((struct launch *)context)->failure = 0;
    return 0;
}

/* Valgrind makes a fork of this, but would end the program for asking for a stand-in. */
bool spawn_can_have_stand_in(void)
{
    return run_child(show_sharing, NULL) == 0;
}
