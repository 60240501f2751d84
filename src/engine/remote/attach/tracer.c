#include "engine/remote/attach/tracer.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/remote/attach/inspect.h"
#include "engine/system.h"

enum { HELPER_STACK_BYTES = 1 << 20 };

struct job {
    tracer_work *work;
    void *context;
    struct refusal *refusal;
    bool is_done;
};

/* It has its own copy of the signals' actions. A terminal's Ctrl-C must not reach it. */
static int be_helper(void *context)
{
    struct job *job = context;
    const uint64_t by_default[4] = {0};
    system_call(SYS_setpgid, 0, 0, 0, 0);
    system_call(SYS_rt_sigaction, SIGCHLD, (uintptr_t)by_default, 0, sizeof(uint64_t));
    job->work(job->context, true, job->refusal);
    job->is_done = true;
    return 0;
}

/* It has no signal for its end, so no ordinary wait sees it. Returns an errno, or 0. */
static int run_helper(struct job *job)
{
    char *stack = system_map(0, HELPER_STACK_BYTES, PROT_READ | PROT_WRITE);
    if (!stack)
        return ENOMEM;
    int helper = clone(be_helper, stack + HELPER_STACK_BYTES,
                       CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_UNTRACED, job);
    if (helper > 0)
        waitpid(helper, NULL, (int)__WCLONE);
    int error = helper < 0 ? errno : job->is_done ? 0 : EINTR;
    system_unmap(stack, HELPER_STACK_BYTES);
    return error;
}

/* Each stop sends a SIGCHLD, which the work takes. One of the program's may have gone with them. */
static void run_here(struct job *job)
{
    const uint64_t child = (uint64_t)1 << (SIGCHLD - 1);
    const struct timespec no_time = {0};
    siginfo_t info = {0};
    system_call(SYS_rt_sigtimedwait, (uintptr_t)&child, (uintptr_t)&info, (uintptr_t)&no_time,
                sizeof child);
    siginfo_t before = {0}, after = {0};
    waitid(P_ALL, 0, &before, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    job->work(job->context, false, job->refusal);
    system_call(SYS_rt_sigtimedwait, (uintptr_t)&child, 0, (uintptr_t)&no_time, sizeof child);
    waitid(P_ALL, 0, &after, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    if (!info.si_signo && after.si_pid && after.si_pid != before.si_pid)
        info = after;
    if (info.si_signo)
        system_call(SYS_rt_sigqueueinfo, (unsigned)gettid(), SIGCHLD, (uintptr_t)&info, 0);
}

static void note_tracer(int tid, void *is_callers)
{
    struct inspect_status status;
    *(bool *)is_callers |= inspect_status(tid, &status) && status.tracer == gettid();
}

/* `pid` is 0 if only a helper will do. */
static bool run(int pid, struct job *job)
{
    int cancellation, saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
    bool is_for_caller = false;
    if (pid)
        inspect_each_thread(pid, note_tracer, &is_for_caller);
    int error = is_for_caller ? 0 : run_helper(job);
    is_for_caller |= (error && error != EINTR) ||
                     (job->refusal->kind == REFUSAL_FORBIDDEN && refusal_yama_scope() == 1);
    if (pid && is_for_caller) {
        *job->refusal = (struct refusal){0};
        run_here(job);
    } else if (error) {
        refusal_set(job->refusal, REFUSAL_UNFIT, "a helper process failed: %s", strerror(error));
    }
    system_set_signal_mask(mask);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return !job->refusal->kind;
}

bool tracer_run(int pid, tracer_work *work, void *context, struct refusal *refusal)
{
    return run(pid, &(struct job){work, context, refusal, false});
}

bool tracer_run_in_helper(tracer_work *work, void *context, struct refusal *refusal)
{
    return run(0, &(struct job){work, context, refusal, false});
}
