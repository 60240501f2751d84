#include "util/keepers.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <papillon.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/keeper_file.h"
#include "util/process_stat.h"
#include "util/text.h"

/* Then come the directory's hash and inode, the tag, and what sets a process's apart. */
#define JOURNALS "/dev/shm/" KEEPER_PROTOCOL "-regions-"

enum { LONGEST_WAIT_SECONDS = 10, PAUSE_US = 1000 };

/* Its standard input is the program's journal, which is locked while that has its memory. */
static bool has_last_saving_to_do(pid_t pid, const struct process_stat *stat)
{
    if (strcmp(stat->name, KEEPER_NAME) != 0)
        return false;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd/0", pid);
    int journal = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (journal < 0)
        return false;
    bool is_free = flock(journal, LOCK_SH | LOCK_NB) == 0;
    close(journal);
    return is_free;
}

/* The program's end wakes a stand-in, and the memory goes when that has ended too. */
static bool is_letting_memory_go(pid_t pid, const struct process_stat *stat)
{
    (void)pid;
    return strcmp(stat->name, STAND_IN_NAME) == 0 && stat->state != 'Z' &&
           (stat->state == 'R' || stat->is_exiting);
}

static void await_each(DIR *all, bool (*is_busy)(pid_t, const struct process_stat *),
                       int64_t limit_ns)
{
    rewinddir(all);
    for (const struct dirent *entry; (entry = readdir(all));) {
        struct process_stat stat;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        while (pid > 0 && process_stat_read(pid, &stat) && is_busy(pid, &stat) &&
               clock_ns(CLOCK_MONOTONIC) < limit_ns)
            usleep(PAUSE_US);
    }
}

void keepers_await(void)
{
    int64_t limit_ns = clock_ns(CLOCK_MONOTONIC) + (int64_t)LONGEST_WAIT_SECONDS * NS_PER_SECOND;
    DIR *all = opendir("/proc");
    if (!all)
        return;
    await_each(all, is_letting_memory_go, limit_ns);
    await_each(all, has_last_saving_to_do, limit_ns);
    closedir(all);
}

/* Returns the length, or 0. Both a path and an inode's number are often used again. */
static size_t name_directory(const char *directory, char path[KEEPERS_PATH_SIZE])
{
    struct stat status;
    char real[PATH_MAX];
    if (!realpath(directory, real) || stat(real, &status) != 0)
        return 0;
    return (size_t)snprintf(path, KEEPERS_PATH_SIZE, JOURNALS "%x-%llx-", text_hash(text_of(real)),
                            (unsigned long long)status.st_ino);
}

bool keepers_name_journal(const char *directory, int64_t tag, char path[KEEPERS_PATH_SIZE])
{
    size_t length = name_directory(directory, path);
    if (length)
        snprintf(path + length, KEEPERS_PATH_SIZE - length, "%llx-%d.%llx", (unsigned long long)tag,
                 getpid(), (unsigned long long)clock_ns(CLOCK_REALTIME));
    return length != 0;
}

/* Anyone may put a file there. A program gives its own a size once it has the lock. */
static bool is_journal(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           status.st_size > 0;
}

void keepers_take_journals(const char *directory, int64_t tag,
                           bool (*save)(int journal, const char *path, void *context),
                           void *context)
{
    char pattern[KEEPERS_PATH_SIZE];
    size_t length = directory ? name_directory(directory, pattern) : 0;
    if (length)
        snprintf(pattern + length, sizeof pattern - length, "*");
    else if (!directory)
        snprintf(pattern, sizeof pattern, JOURNALS "*-*-%llx-*", (unsigned long long)tag);
    glob_t found;
    if ((directory && !length) || glob(pattern, 0, NULL, &found) != 0)
        return;
    for (char **path = found.gl_pathv; *path; path++) {
        int file = open(*path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file < 0)
            continue;
        if (is_journal(file) && save(file, *path, context))
            unlink(*path);
        close(file);
    }
    globfree(&found);
}
