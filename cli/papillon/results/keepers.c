#include "papillon/results/keepers.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/keeper_file.h"

enum { LONGEST_WAIT_SECONDS = 10, PAUSE_US = 1000 };

static int open_in_process(int all, const char *pid, const char *name)
{
    char path[sizeof(struct dirent) + sizeof "/fd/0"];
    snprintf(path, sizeof path, "%s/%s", pid, name);
    return openat(all, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool is_keeper(int all, const char *pid)
{
    char name[sizeof KEEPER_NAME "\n"] = "";
    int file = open_in_process(all, pid, "comm");
    if (file < 0)
        return false;
    bool is_read = read(file, name, sizeof name - 1) > 0;
    close(file);
    return is_read && strcmp(name, KEEPER_NAME "\n") == 0;
}

/* Its standard input is the program's journal, which is locked while that lives. */
static bool outlives_program(int all, const char *pid)
{
    int journal = open_in_process(all, pid, "fd/0");
    if (journal < 0)
        return false;
    bool is_free = flock(journal, LOCK_SH | LOCK_NB) == 0;
    close(journal);
    return is_free;
}

void keepers_await(void)
{
    int64_t limit = clock_ns(CLOCK_MONOTONIC) + (int64_t)LONGEST_WAIT_SECONDS * NS_PER_SECOND;
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));)
        while (isdigit((unsigned char)*entry->d_name) && is_keeper(dirfd(all), entry->d_name) &&
               outlives_program(dirfd(all), entry->d_name) && clock_ns(CLOCK_MONOTONIC) < limit)
            usleep(PAUSE_US);
    if (all)
        closedir(all);
}
