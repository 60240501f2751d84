#include "engine/remote/attach/confinement.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/own_calls.h"
#include "engine/remote/attach/inspect.h"
#include "util/text.h"

enum { FACCESSAT2 = 439 };

/* All that the runtime makes of its own accord. tests/attach checks this list against its sources.
 */
static const int own_calls[] = {
    SYS_clock_gettime, SYS_close,          SYS_execve,          SYS_execveat,
    SYS_exit,          SYS_faccessat,      SYS_fcntl,           SYS_fgetxattr,
    SYS_flock,         SYS_fstat,          SYS_fstatfs,         SYS_ftruncate,
    SYS_getegid,       SYS_geteuid,        SYS_getpid,          SYS_getppid,
    SYS_gettid,        SYS_ioctl,          SYS_lseek,           SYS_madvise,
    SYS_memfd_create,  SYS_mincore,        SYS_mlock2,          SYS_mlockall,
    SYS_mmap,          SYS_mprotect,       SYS_mremap,          SYS_munlock,
    SYS_munlockall,    SYS_munmap,         SYS_newfstatat,      SYS_openat,
    SYS_ppoll,         SYS_prctl,          SYS_pread64,         SYS_prlimit64,
    SYS_read,          SYS_readlinkat,     SYS_restart_syscall, SYS_rt_sigaction,
    SYS_rt_sigpending, SYS_rt_sigprocmask, SYS_rt_sigreturn,    SYS_rt_tgsigqueueinfo,
    SYS_shmat,         SYS_shmctl,         SYS_sigaltstack,     SYS_tgkill,
    FACCESSAT2,
#ifdef SYS_arch_prctl
    SYS_arch_prctl,
#endif
};

/* ---- A filter that can be read ---- */

#define ARGUMENT_TOP(i) (offsetof(struct seccomp_data, args[i]) + sizeof(uint32_t))

/* False for a word that differs from one call to the next. */
static bool load(uint32_t offset, int number, uint32_t *value)
{
    *value = offset == offsetof(struct seccomp_data, nr)     ? (uint32_t)number
             : offset == offsetof(struct seccomp_data, arch) ? processor_facts.audit_architecture
                                                             : OWN_CALL_MARK >> 32;
    return offset <= offsetof(struct seccomp_data, arch) || offset == ARGUMENT_TOP(4) ||
           offset == ARGUMENT_TOP(5);
}

/* The kernel has checked that every path ends in a return. */
static bool allows(const struct sock_filter *step, int number)
{
    for (uint32_t value = 0;; step++) {
        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (!load(step->k, number, &value))
                return false;
            break;
        case BPF_JMP | BPF_JA:
            step += step->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            step += value == step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            step += value > step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            step += value >= step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JSET | BPF_K:
            step += value & step->k ? step->jt : step->jf;
            break;
        default:
            return step->code == (BPF_RET | BPF_K) && step->k == SECCOMP_RET_ALLOW;
        }
    }
}

/* The application's own calls will come from other addresses too. */
static bool suits(const struct sock_filter *steps, long length)
{
    for (long i = 0; i < length; i++)
        if (steps[i].code == (BPF_LD | BPF_W | BPF_ABS) &&
            steps[i].k - offsetof(struct seccomp_data, instruction_pointer) < sizeof(uint64_t))
            return false;
    for (size_t i = 0; i < COUNT_OF(own_calls); i++)
        if (!allows(steps, own_calls[i]))
            return false;
    return true;
}

enum verdict { FILTERS_SUIT, FILTERS_FORBID, FILTERS_UNREADABLE };

static enum verdict read_filters(int tid)
{
    enum { GET_FILTER = 0x420c };
    struct sock_filter steps[BPF_MAXINSNS];
    for (long index = 0;; index++) {
        long length = syscall(SYS_ptrace, GET_FILTER, tid, index, steps);
        if (length < 0)
            return errno == ENOENT ? FILTERS_SUIT : FILTERS_UNREADABLE;
        if (!suits(steps, length))
            return FILTERS_FORBID;
    }
}

/* ---- One that cannot ---- */

/* The earliest ancestor that has as many filters, from which they are all inherited; 0 for the one
 * outside this PID namespace. */
static int source_of_filters(struct inspect_status status)
{
    for (struct inspect_status parent; status.parent; status = parent)
        if (!inspect_status(status.parent, &parent) || parent.filter_count != status.filter_count)
            return status.pid;
    return 0;
}

/* Then the runtime is no worse off there than in a program that the caller starts. */
static bool has_callers_filters(const struct inspect_status *status)
{
    struct inspect_status own;
    return inspect_status(gettid(), &own) && own.filter_count &&
           own.filter_count == status->filter_count &&
           source_of_filters(own) == source_of_filters(*status);
}

static bool has_user_dispatch(int tid)
{
    enum { GET_USER_DISPATCH = 0x4211 };
    uint64_t mode_and_more[4] = {0};
    syscall(SYS_ptrace, GET_USER_DISPATCH, tid, sizeof mode_and_more, mode_and_more);
    return *mode_and_more;
}

static const char *obstacle_of(int tid, bool *has_filter)
{
    struct inspect_status status;
    if (has_user_dispatch(tid))
        return "has turned on syscall user dispatch";
    if (!inspect_status(tid, &status) || status.seccomp_mode == SECCOMP_MODE_DISABLED)
        return NULL;
    *has_filter = true;
    enum verdict verdict =
        status.seccomp_mode == SECCOMP_MODE_FILTER ? read_filters(tid) : FILTERS_FORBID;
    if (verdict == FILTERS_UNREADABLE && !has_callers_filters(&status))
        return "has a seccomp filter that might forbid the engine's system calls, and that only an "
               "unfiltered root can read";
    return verdict == FILTERS_FORBID
               ? "has a seccomp filter that may forbid the engine's system calls"
               : NULL;
}

bool confinement_allows_runtime(const struct hold *hold, bool *has_filter)
{
    for (size_t i = 0; i < hold->count; i++) {
        const char *obstacle = obstacle_of(hold->threads[i].tid, has_filter);
        if (obstacle)
            return refusal_set(hold->refusal, REFUSAL_UNFIT,
                               "process %d %s; start it with papillon stat instead", hold->pid,
                               obstacle);
    }
    return true;
}
