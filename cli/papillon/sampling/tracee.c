#include "papillon/sampling/tracee.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "papillon/sampling/procfs.h"

enum { SIGNAL_MASK = 0xff, EVENT_SHIFT = 8, CALL_STOP = SIGTRAP | 0x80 };

/* A child tries, since a sandbox may answer with a fatal signal. */
bool tracee_is_possible(void)
{
    int status = -1;
    pid_t child = procfs_is_usable() ? fork() : -1;
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
    }
    while (child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status))
        ptrace(PTRACE_CONT, child, 0, 0);
    return status == 0;
}

bool tracee_interrupt(int tid)
{
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    return true;
}

static bool look(int tid, bool waits, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return waitid(P_PID, (id_t)tid, info, WEXITED | WNOWAIT | __WALL | (waits ? 0 : WNOHANG)) == 0;
}

static enum tracee_state kind_of_stop(int status)
{
    switch (status >> EVENT_SHIFT) {
    case PTRACE_EVENT_EXEC:
        return TRACEE_HAS_RUN_PROGRAM;
    case PTRACE_EVENT_STOP:
        return (status & SIGNAL_MASK) == SIGTRAP ? TRACEE_INTERRUPTED : TRACEE_JOB_STOPPED;
    default:
        return status == CALL_STOP ? TRACEE_AT_CALL : TRACEE_SIGNALLED;
    }
}

enum tracee_state tracee_state(struct stopped_thread *thread, int own_child, bool waits,
                               int *signal)
{
    siginfo_t info;
    if (!look(thread->tid, waits, &info)) {
        if (thread->tid == thread->pid ||
            procfs_field(thread->pid, thread->pid, "status", "TracerPid", 10) != gettid())
            return TRACEE_GONE;
        thread->tid = thread->pid;
        return TRACEE_RUNNING;
    }
    if (!info.si_pid)
        return TRACEE_RUNNING;
    bool has_ended = info.si_code != CLD_TRAPPED;
    /* The kernel refuses requests after an exec until the stop has been taken. */
    if (!has_ended || thread->tid != own_child)
        waitid(P_PID, (id_t)thread->tid, &(siginfo_t){0},
               (has_ended ? WEXITED : WSTOPPED) | WNOHANG | __WALL);
    if (has_ended)
        return TRACEE_GONE;
    if (ptrace(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS,
               &(struct iovec){&thread->registers, sizeof thread->registers}) != 0)
        return TRACEE_RUNNING; /* it has been killed, and its end is yet to come */
    enum tracee_state state = kind_of_stop(info.si_status);
    *signal = state == TRACEE_SIGNALLED ? info.si_status : 0;
    return state;
}

void tracee_set_registers(const struct stopped_thread *thread)
{
    ptrace(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS,
           &(struct iovec){(void *)&thread->registers, sizeof thread->registers});
}

void tracee_resume(int tid)
{
    ptrace(PTRACE_SYSCALL, tid, 0, 0);
}

bool tracee_detach(int tid, int signal)
{
    return ptrace(PTRACE_DETACH, tid, 0, signal) == 0;
}

static uint64_t signal_set(const struct stopped_thread *thread, const char *name)
{
    return (uint64_t)procfs_field(thread->pid, thread->tid, "status", name, 16);
}

bool tracee_ignores(const struct stopped_thread *thread, int signal)
{
    uint64_t bit = (uint64_t)1 << (signal - 1);
    bool is_ignored_by_default =
        signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
    return (signal_set(thread, "SigIgn") & bit) ||
           (is_ignored_by_default && !(signal_set(thread, "SigCgt") & bit));
}
