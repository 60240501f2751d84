#include "util/python_family.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/process_stat.h"
#include "util/text.h"

enum { MOST_GENERATIONS = 16 };

/* How an argument starts in the workers of multiprocessing and of joblib, and in a fork server. */
static const char *const worker_signs[] = {
    "from multiprocessing.spawn import ", "from multiprocessing.forkserver import ",
    "joblib.externals.loky.backend.popen_loky_posix", "loky.backend.popen_loky_posix"};

static size_t read_start(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    if (file >= 0)
        close(file);
    length = length > 0 ? length : 0;
    text[length] = '\0';
    return (size_t)length;
}

static bool was_started_as_worker(pid_t pid)
{
    char path[32], arguments[1024];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    size_t length = read_start(path, arguments, sizeof arguments);
    for (size_t at = 0; at < length; at += strlen(arguments + at) + 1)
        for (size_t i = 0; i < COUNT_OF(worker_signs); i++)
            if (strncmp(arguments + at, worker_signs[i], strlen(worker_signs[i])) == 0)
                return true;
    return false;
}

/* Whoever has adopted an orphan is not of its family. */
static bool runs_same_program(pid_t pid)
{
    char path[32];
    struct stat own, other;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* A process id and a time come again in other containers, and on other machines. */
static uint64_t identify(const struct process_stat *head)
{
    char place[96];
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    size_t length = read_start("/proc/sys/kernel/random/boot_id", place, sizeof place / 2);
    snprintf(place + length, sizeof place - length, "%llx", (unsigned long long)namespace.st_ino);
    return (text_hash(text_of(place)) + (head->start_ticks << 8)) ^ (uint64_t)head->pid << 40;
}

struct python_family python_family_find(void)
{
    struct python_family family = {0};
    struct process_stat head, parent;
    struct text name = text_of(program_invocation_short_name);
    int earlier_errno = errno;
    if (text_skip_prefix(&name, "python") && process_stat_read(PROCESS_STAT_SELF, &head)) {
        for (int i = 0;
             i < MOST_GENERATIONS && (head.is_forked || was_started_as_worker(head.pid)) &&
             runs_same_program(head.parent) && process_stat_read(head.parent, &parent);
             i++) {
            head = parent;
            family.is_worker = true;
        }
        family.id = identify(&head);
        family.start_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) +
                          (int64_t)head.start_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    }
    errno = earlier_errno;
    return family;
}
