#include "support/process.h"

#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/check.h"

pid_t fork_test(void)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        static const int caught_by_cmocka[] = {SIGSEGV, SIGILL, SIGFPE, SIGBUS, SIGSYS};
        for (size_t i = 0; i < sizeof caught_by_cmocka / sizeof *caught_by_cmocka; i++)
            signal(caught_by_cmocka[i], SIG_DFL);
    }
    return child;
}

void assert_child_succeeds(pid_t child)
{
    int status = -1;
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    assert_int_equal(status, 0);
}

void in_child(void (*test)(void))
{
    pid_t child = fork_test();
    if (child == 0) {
        test();
        _exit(0);
    }
    assert_child_succeeds(child);
}

void stderr_of(void (*test)(void), char *text, size_t size)
{
    int file = memfd_create("stderr", 0);
    pid_t child = fork_test();
    if (child == 0) {
        dup2(file, STDERR_FILENO);
        test();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ssize_t length = pread(file, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    close(file);
    if (status != 0)
        fail_msg("the child failed: %s", text);
}

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    return memory;
}

void filter_system_calls(struct sock_filter *filter, unsigned short length)
{
    struct sock_fprog program = {length, filter};
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

void refuse_perf_events(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter_system_calls(filter, sizeof filter / sizeof *filter);
}

bool perf_events_work(void)
{
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
    long descriptor = syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    return descriptor >= 0 && close((int)descriptor) == 0;
}

int kernel_setting(const char *name, int otherwise)
{
    char path[128], text[32];
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    FILE *file = fopen(path, "r");
    if (!file)
        return otherwise;
    int value = fgets(text, sizeof text, file) ? (int)strtol(text, NULL, 10) : otherwise;
    fclose(file);
    return value;
}

void become_ordinary_user(void)
{
    enum { NOBODY = 65534 };
    if (geteuid() != 0)
        return;
    assert_true(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    prctl(PR_SET_DUMPABLE, 1);
}

int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    assert_true(folder && closedir(folder) == 0);
    return count;
}

__attribute__((no_sanitize("address", "thread"))) void touch_fresh_pages(long pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (size_t)pages * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page)
        ((volatile char *)memory)[offset] = 1;
    munmap(memory, size);
}

long long thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long real_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* It seldom asks for its own time. On a busy processor, a thread that does is preempted between the
 * kernel's ticks, and so gets hardly any. */
__attribute__((no_sanitize("address", "thread"))) void spin(long milliseconds)
{
    for (long long end = thread_ns() + milliseconds * 1000000, left;
         (left = end - thread_ns()) > 0;)
        for (long long until = real_ns() + left; real_ns() < until;)
            for (volatile int i = 0; i < 100000; i++)
                continue;
}
