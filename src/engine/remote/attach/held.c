/* Stops are found by asking ptrace, and not by waiting. So none is lost to another thread's wait,
 * and no status that is the caller's gets taken. */
#include "engine/remote/attach/held.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/remote/attach/inspect.h"

enum { CALL_TRAP = SIGTRAP | 0x80 };

bool held_get_registers(int tid, struct user_regs_struct *registers)
{
    memset(registers, 0, sizeof *registers);
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS,
                  &(struct iovec){registers, sizeof *registers}) == 0;
}

bool held_set_registers(int tid, const struct user_regs_struct *registers)
{
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
                  &(struct iovec){(void *)registers, sizeof *registers}) == 0;
}

void held_set_mask(int tid, uint64_t mask)
{
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

int held_event_of(const siginfo_t *info)
{
    return info->si_code > 0 && (info->si_code & 0xff) == info->si_signo ? info->si_code >> 8 : 0;
}

/* Its parent learns of its end only once its tracer has. The first thread tells of its own only
 * when it is the last, so that is looked for if `is_late`. */
static bool has_ended(const struct held *thread, bool is_late)
{
    siginfo_t info = {0};
    struct inspect_status status;
    if (waitid(P_PID, (id_t)thread->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return true;
    if (!info.si_pid || info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED)
        return is_late && thread->tid == thread->pid &&
               (!inspect_status(thread->tid, &status) || status.has_ended);
    bool is_own_child = thread->tid == thread->pid && inspect_status(thread->tid, &status) &&
                        status.parent == getpid();
    if (!thread->is_callers && !is_own_child)
        waitid(P_PID, (id_t)thread->tid, &info, WEXITED | WNOHANG | __WALL);
    return true;
}

enum stop held_look(struct held *thread, bool is_late)
{
    siginfo_t *info = &thread->info;
    if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0, info) == 0) {
        bool is_call =
            info->si_signo == SIGTRAP &&
            (info->si_code == CALL_TRAP || (thread->is_callers && info->si_code == SIGTRAP));
        thread->stop = held_event_of(info) ? STOP_EVENT : is_call ? STOP_CALL : STOP_SIGNAL;
    } else if (errno == EINVAL) { /* a job's stop, of a thread that was not seized */
        *info = (siginfo_t){.si_signo = SIGSTOP};
        thread->stop = STOP_EVENT;
    } else {
        thread->stop = has_ended(thread, is_late) ? STOP_GONE : STOP_NONE;
    }
    return thread->stop;
}

/* Returns the next pause. */
long held_pause(long pause_ns)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigtimedwait(&child, NULL, &(struct timespec){0, pause_ns});
    return pause_ns < LONGEST_PAUSE_NS / 2 ? 2 * pause_ns : LONGEST_PAUSE_NS;
}

enum stop held_await(struct held *thread)
{
    for (long pause = SHORTEST_PAUSE_NS; !held_look(thread, pause == LONGEST_PAUSE_NS);)
        pause = held_pause(pause);
    return thread->stop;
}

/* The caller's own stop is made again in the end. So is a SIGSTOP that it ought to see. */
void held_resume(struct held *thread, enum __ptrace_request request)
{
    bool is_new = thread->stop == STOP_SIGNAL && (thread->has_run || !thread->is_callers);
    long signal = is_new ? thread->info.si_signo : 0;
    if (signal == SIGSTOP && thread->is_callers) {
        thread->owes_stop = true;
        signal = 0;
    }
    thread->has_run = true;
    thread->stop = STOP_NONE;
    ptrace(request, thread->tid, 0, signal);
}
