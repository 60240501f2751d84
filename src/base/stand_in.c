#include "base/stand_in.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bare_call.h"
#include "util/keeper_file.h"
#include "util/process_stat.h"
#include "util/text.h"

enum { SIGNAL_SET_SIZE = _NSIG / 8, GAP_COUNT = 3 };

extern const char bare_start[] __asm__("__start_" BARE_SECTION)
    __attribute__((visibility("hidden")));
extern const char bare_end[] __asm__("__stop_" BARE_SECTION) __attribute__((visibility("hidden")));

struct range {
    long start, end;
};

/* The program may have chosen to ignore its children's ends. */
UNWATCHED void stand_in_prepare(void)
{
    static const long default_action[8];
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, SIGNAL_SET_SIZE);
    syscall(SYS_prctl, PR_SET_NAME, STAND_IN_NAME, 0, 0, 0);
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGCHLD, 0, 0, 0);
    syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* The program may give up privileges, and can still write to this stack. */
UNWATCHED static void confine(void)
{
    struct sock_filter steps[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bare_call_architecture, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        LOAD(nr),
        ALLOW(futex),
        ALLOW(getppid),
        ALLOW(wait4),
        ALLOW(munmap),
        ALLOW(rt_sigtimedwait),
        ALLOW(exit),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
    };
    syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
            &(struct sock_fprog){COUNT_OF(steps), steps}, 0, 0);
}

/* The thread whose storage this has borrowed now goes on, and may end; so it calls nothing but
 * bare_call. The signal for a parent's death also comes when only that thread ends. */
UNWATCHED __attribute__((section(BARE_SECTION), noinline)) _Noreturn static void
sleep_on(struct stand_in *self, const struct range gaps[GAP_COUNT])
{
    const unsigned long wakers = 1UL << (SIGCHLD - 1);
    self->is_starting = 0;
    bare_call((long)&self->is_starting, FUTEX_WAKE, 1, 0, SYS_futex);
    for (bool is_left_behind = false; bare_call(0, 0, 0, 0, SYS_getppid) == self->program;) {
        int status = 0;
        long child = bare_call(-1, (long)&status, WNOHANG, 0, SYS_wait4);
        if (child < 0 && !is_left_behind)
            break;
        if (child <= 0)
            bare_call((long)&wakers, 0, 0, SIGNAL_SET_SIZE, SYS_rt_sigtimedwait);
        if (child == self->helper && status == W_EXITCODE(STAND_IN_FREE_MEMORY, 0)) {
            is_left_behind = true;
            for (int i = 0; i < GAP_COUNT; i++)
                bare_call(gaps[i].start, gaps[i].end - gaps[i].start, 0, 0, SYS_munmap);
        }
    }
    for (;;)
        bare_call(0, 0, 0, 0, SYS_exit);
}

/* The program's name is at the top of its first stack, which is the last of its memory. */
UNWATCHED void stand_in_stay(struct stand_in *self)
{
    long last = (long)getauxval(AT_PAGESZ) - 1, top = ((long)getauxval(AT_EXECFN) | last) + 1;
    struct range code = {(long)bare_start & ~last, ((long)bare_end + last) & ~last};
    struct range stack = {(long)self->memory, (long)(self->memory + self->size)};
    struct range low = code.start < stack.start ? code : stack;
    struct range high = code.start < stack.start ? stack : code;
    struct range gaps[GAP_COUNT] = {
        {0, low.start}, {low.end, high.start}, {high.end, top > high.end ? top : high.end}};
    syscall(SYS_chdir, "/");
    confine();
    sleep_on(self, gaps);
}

bool stand_in_is_left_behind(void)
{
    struct process_stat own, parent, program;
    return process_stat_read(PROCESS_STAT_SELF, &own) && process_stat_read(own.parent, &parent) &&
           text_is(text_of(parent.name), STAND_IN_NAME) &&
           process_stat_read(parent.parent, &program) && parent.stack_start &&
           program.stack_start && parent.stack_start != program.stack_start;
}
