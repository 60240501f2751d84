/* old_kernel COMMAND...: runs it where the kernel refuses what Linux 4.18 does not know, in the way
 * that 4.18 does. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The last of each kind in 4.18, and what came later. */
enum {
    LAST_CALL = 334,            /* rseq */
    LAST_ADVICE = 19,           /* MADV_KEEPONFORK */
    LAST_PRCTL = 53,            /* PR_SET_SPECULATION_CTRL */
    LAST_PTRACE = 0x420d,       /* PTRACE_SECCOMP_GET_METADATA */
    LAST_WAIT_TYPE = 2,         /* P_PGID */
    PROC_IOCTL_TYPE = 'f' << 8, /* of PAGEMAP_SCAN and PROCMAP_QUERY */
};

#define LOAD(field)   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define REFUSE_ABOVE(call, argument, last, error)                                                  \
    LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3), LOAD(args[argument]),               \
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 0, 1), REFUSE(error)

int main(int count, char **arguments)
{
    struct sock_filter filter[] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_CALL, 0, 1),
        REFUSE(ENOSYS),
        REFUSE_ABOVE(SYS_madvise, 2, LAST_ADVICE, EINVAL),
        REFUSE_ABOVE(SYS_prctl, 0, LAST_PRCTL, EINVAL),
        REFUSE_ABOVE(SYS_ptrace, 0, LAST_PTRACE, EIO),
        REFUSE_ABOVE(SYS_waitid, 0, LAST_WAIT_TYPE, EINVAL),
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 4),
        LOAD(args[1]),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xff00),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROC_IOCTL_TYPE, 0, 1),
        REFUSE(ENOTTY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execvp(arguments[1], arguments + 1);
    perror("old_kernel");
    return 1;
}
