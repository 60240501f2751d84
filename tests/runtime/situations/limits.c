/* Limits that a program sets on itself. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "situations.h"

#define ANSWER(call, answer)                                                                       \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, answer)
#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))

static void install(struct sock_filter *steps, size_t size)
{
    struct sock_fprog program = {(unsigned short)(size / sizeof *steps), steps};
    NEED(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

SITUATION(allowing_two_calls)
{
    struct sock_filter steps[] = {LOAD_NUMBER, ANSWER(write, SECCOMP_RET_ALLOW),
                                  ANSWER(exit_group, SECCOMP_RET_ALLOW),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    puts("before");
    install(steps, sizeof steps);
    work(1);
    printf("%s %d\n", "after", 1);
    getppid();
}

static void answer_trap(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    printf("signal %d, code %d, call %d, at its address %d, rax %lld\n", number, info->si_code,
           info->si_syscall, (greg_t)info->si_call_addr == registers[REG_RIP], registers[REG_RAX]);
    registers[REG_RAX] = 42;
}

SITUATION(refusing_some_calls)
{
    struct sock_filter steps[] = {LOAD_NUMBER,
                                  ANSWER(getppid, SECCOMP_RET_TRAP),
                                  ANSWER(fork, SECCOMP_RET_TRAP),
                                  ANSWER(pkey_mprotect, SECCOMP_RET_TRAP),
                                  ANSWER(mremap, SECCOMP_RET_ERRNO | EDOM),
                                  ANSWER(execveat, SECCOMP_RET_ERRNO | EDOM),
                                  ANSWER(shmat, SECCOMP_RET_KILL_PROCESS),
                                  ANSWER(gettid, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = answer_trap, .sa_flags = SA_SIGINFO},
              NULL);
    install(steps, sizeof steps);
    printf("%ld\n", syscall(SYS_getppid));
    printf("%ld\n", syscall(SYS_fork));
    printf("%ld\n", syscall(SYS_pkey_mprotect, 0, 0, 0, 0));
    puts(strerror(syscall(SYS_mremap, 0, 0, 0, 0) ? errno : 0));
    puts(strerror(syscall(SYS_execveat, AT_FDCWD, *own_arguments, own_arguments, environ, 0) ? errno
                                                                                             : 0));
    exec_working();
}

SITUATION(being_strict)
{
    puts("before");
    NEED(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    work(1);
    puts("after");
    getppid();
}

static volatile char selector;

static void answer_dispatch(int number, siginfo_t *info, void *context)
{
    selector = 0;
    answer_trap(number, info, context);
}

SITUATION(dispatching_calls)
{
    enum { SET_USER_DISPATCH = 59 };
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = answer_dispatch, .sa_flags = SA_SIGINFO},
              NULL);
    printf("%d\n", prctl(SET_USER_DISPATCH, 9, 0, 0, &selector));
    int result = prctl(SET_USER_DISPATCH, 1, 0, 0, &selector);
    selector = (char)(result == 0);
    work(1);
    printf("%d\n", syscall(SYS_getppid) == 42);
    selector = 2;
    getppid();
}

static void *work_once(void *unused)
{
    work(1);
    return unused;
}

static void run_small_thread(void)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    NEED(pthread_create(&thread, &small, work_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static long locked_kilobytes(void)
{
    char line[256];
    long found = -1;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmLck:", 6) == 0)
            found = strtol(line + 6, NULL, 10);
    NEED(status && fclose(status) == 0);
    return found;
}

SITUATION(locking_memory)
{
    printf("%d\n", mlockall(0x100));
    printf("%d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
    run_small_thread();
    printf("%ld MB\n", locked_kilobytes() / 2048 * 2);
    printf("%d\n", munlockall());
    printf("%ld\n", locked_kilobytes());
}

static void print_room(void)
{
    struct rlimit limit;
    size_t megabytes = 0;
    getrlimit(RLIMIT_AS, &limit);
    while (mmap(NULL, 4 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        megabytes += 4;
    printf("%lu to %lu: %zu MB\n", limit.rlim_cur, limit.rlim_max, megabytes);
}

SITUATION(filling_its_space)
{
    run_small_thread();
    print_room();
    work(1);
}

SITUATION(limiting_its_space)
{
    NEED(setrlimit(RLIMIT_AS, &(struct rlimit){(35 << 20) + (1 << 19), 40 << 20}) == 0);
    printf("%d\n", setrlimit(RLIMIT_AS, &(struct rlimit){2, 1}));
    printf("%d\n", setrlimit(RLIMIT_AS, &(struct rlimit){(35 << 20) + (1 << 19), 41 << 20}));
    execl(*own_arguments, *own_arguments, "filling_its_space", (char *)NULL);
}

/* Natively there is no such memory. */
SITUATION(unmapping_what_it_does_not_know)
{
    char line[512], permissions[8];
    unsigned long start, end;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && fgets(line, sizeof line, maps)) {
        // NOLINTNEXTLINE(cert-err34-c)
        NEED(sscanf(line, "%lx-%lx %4s", &start, &end, permissions) == 3);
        bool is_strange =
            (permissions[2] == 'x' && !strpbrk(line, "/[")) || strstr(line, "/papillon/");
        if (is_strange || strstr(line, "[vdso]")) {
            NEED(madvise((void *)start, end - start, MADV_DONTNEED) == 0 || !is_strange);
            NEED(mprotect((void *)start, end - start, PROT_NONE) == 0 || !is_strange);
            NEED(munmap((void *)start, end - start) == 0 || !is_strange);
        }
    }
    work(1);
}

SITUATION(refusing_generated_code)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    NEED(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0);
    exec_working();
}

SITUATION(having_no_descriptors)
{
    enum { RETURN = 0xc3 };
    NEED(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    uint8_t *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *code = RETURN;
    ((void (*)(void))code)();
    run_small_thread();
}

static _Atomic int step;

static void *look_at_limit(void *unused)
{
    struct rlimit limit = {0};
    while (step != 1)
        sched_yield();
    getrlimit(RLIMIT_AS, &limit);
    printf("%lu\n", limit.rlim_cur);
    run_small_thread();
    step = 2;
    return unused;
}

static int limit_and_wait(void *unused)
{
    (void)unused;
    setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30});
    for (step = 1; step != 2;)
        sched_yield();
    return 0;
}

SITUATION(limiting_the_child_of_a_vfork)
{
    static _Alignas(16) char stack[1 << 16];
    pthread_t thread;
    NEED(pthread_create(&thread, NULL, look_at_limit, NULL) == 0);
    await(clone(limit_and_wait, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
    pthread_join(thread, NULL);
    printf("%d\n",
           mmap(NULL, 4UL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

SITUATION(having_a_hard_limit_set_from_outside)
{
    int ends[2];
    char go;
    NEED(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0 && read(ends[0], &go, 1) == 1)
        exec_working();
    NEED(prlimit(child, RLIMIT_AS, &(struct rlimit){1 << 28, 1 << 28}, NULL) == 0 &&
         write(ends[1], "", 1) == 1);
    await(child);
}

static void set_from_outside(int resource, rlim_t soft)
{
    pid_t child = fork();
    if (child == 0) {
        struct rlimit limit;
        NEED(prlimit(getppid(), resource, NULL, &limit) == 0);
        limit.rlim_cur = soft < limit.rlim_max ? soft : limit.rlim_max;
        _exit(prlimit(getppid(), resource, &limit, NULL));
    }
    await(child);
}

SITUATION(having_a_soft_limit_set_from_outside)
{
    const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
    const rlim_t softs[] = {(200 << 20) + 4096, 4000UL << 20, 300 << 20, RLIM_INFINITY};
    for (size_t i = 0; i < 2; i++) {
        struct rlimit limit;
        NEED(getrlimit(resources[i], &limit) == 0);
        limit.rlim_cur = 200 << 20;
        NEED(setrlimit(resources[i], &limit) == 0);
        for (size_t j = 0; j < 4; j++) {
            set_from_outside(resources[i], softs[j]);
            if (j % 2) /* the runtime makes room for itself before the program looks */
                run_small_thread();
            NEED(getrlimit(resources[i], &limit) == 0);
            printf("%lu to %lu\n", limit.rlim_cur, limit.rlim_max);
        }
    }
}

/* The runtime learns of such a stack only from /proc. */
SITUATION(running_unknown_code_without_descriptors)
{
    enum { RETURN = 0xc3 };
    _Alignas(4096) volatile uint8_t code[3 * 4096];
    code[0] = RETURN;
    NEED(mprotect((void *)(code + 8192), 4096,
                  PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN) == 0);
    NEED(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    ((void (*)(void))code)();
    work(1);
}
