#include "sources/node/watcher.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "util/clock.h"

/* The program does not know of the thread. So that must not read the environment, which the program
 * may be changing, nor take the descriptor that the program expects to get next. */
struct watch {
    struct watch *next;
    const struct gauge *gauge;
    struct total *total;
    int descriptor;
    struct stat file; /* the descriptor's */
    char path[];
};

/* Under LOCK_WATCHER. */
static struct {
    struct watch *watches;
    pid_t process;     /* in which the thread runs; 0 if it does not */
    int64_t period_ns; /* of its sleep */
    _Atomic int calls; /* to wake early */
    sigset_t mask;     /* of the thread that started it */
} watcher;

struct watch *watcher_make(const struct gauge *gauge)
{
    char path[PATH_MAX] = "";
    file_locate(gauge->path, path, sizeof path);
    struct watch *watch = malloc(sizeof *watch + strlen(path) + 1);
    if (!watch)
        return error_out_of_memory(), NULL;
    *watch = (struct watch){.gauge = gauge, .descriptor = -1};
    memcpy(watch->path, path, strlen(path) + 1);
    return watch;
}

static bool is_its_file(const struct watch *watch, const struct stat *status)
{
    return status->st_dev == watch->file.st_dev && status->st_ino == watch->file.st_ino;
}

/* The program may have closed it, and used its number again. */
static bool has_descriptor(const struct watch *watch)
{
    struct stat status;
    return fstat(watch->descriptor, &status) == 0 && is_its_file(watch, &status);
}

static void look(struct watch *watch)
{
    struct stat status;
    long long raw;
    unsigned long long before = watch->total->sum;
    if (stat(watch->path, &status) != 0)
        return;
    bool is_kept = is_its_file(watch, &status) && has_descriptor(watch);
    int descriptor = is_kept ? watch->descriptor : file_open_located(watch->path);
    if (descriptor >= 0 && gauge_read_open(watch->gauge, descriptor, &raw) == PAPI_OK)
        total_advance(watch->total, watch->gauge, before, raw);
    if (descriptor >= 0 && !is_kept)
        file_close(descriptor);
}

/* A main thread that has exited is still listed, but has no executable. */
static bool is_last_thread(void)
{
    enum { LINKS_OF_TWO_TASKS = 4 };
    struct stat status;
    return stat("/proc/self/task", &status) == 0 && status.st_nlink == LINKS_OF_TWO_TASKS &&
           readlink("/proc/self/exe", &(char){0}, 1) < 0 && errno == ENOENT;
}

/* It ends when it finds nothing to watch, and so outlives a quick stop and start. If it is the last
 * to end, the program's exit handlers run in it. */
static void *keep_watch(void *unused)
{
    prctl(PR_SET_NAME, "papillon-watch", 0, 0, 0);
    lock_take(LOCK_WATCHER);
    while (watcher.watches && !is_last_thread()) {
        watcher.period_ns = INT64_MAX;
        for (struct watch *watch = watcher.watches; watch; watch = watch->next) {
            look(watch);
            if (total_period_ns(watch->gauge) < watcher.period_ns)
                watcher.period_ns = total_period_ns(watch->gauge);
        }
        struct timespec period = {watcher.period_ns / NS_PER_SECOND,
                                  watcher.period_ns % NS_PER_SECOND};
        int calls = watcher.calls;
        lock_release(LOCK_WATCHER);
        syscall(SYS_futex, &watcher.calls, FUTEX_WAIT_PRIVATE, calls, &period, NULL, 0);
        lock_take(LOCK_WATCHER);
    }
    sigset_t mask = watcher.mask;
    watcher.process = 0;
    lock_release(LOCK_WATCHER);
    if (is_last_thread())
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return unused;
}

static int start_thread(void)
{
    pthread_t thread;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &watcher.mask);
    int failure = pthread_create(&thread, NULL, keep_watch, NULL);
    pthread_sigmask(SIG_SETMASK, &watcher.mask, NULL);
    if (failure) {
        errno = failure;
        return error_from_errno("cannot start the thread that sees energy counters wrap");
    }
    pthread_detach(thread);
    watcher.process = getpid();
    return PAPI_OK;
}

int watcher_add(struct watch *watch, struct total *total)
{
    watch->total = total;
    watch->descriptor = file_move_aside(file_open_located(watch->path));
    if (watch->descriptor < 0 || fstat(watch->descriptor, &watch->file) != 0)
        return error_from_errno("cannot open %s", watch->path);
    lock_take(LOCK_WATCHER);
    int result = watcher.process == getpid() ? PAPI_OK : start_thread();
    if (result == PAPI_OK) {
        watch->next = watcher.watches;
        watcher.watches = watch;
    }
    if (total_period_ns(watch->gauge) < watcher.period_ns) {
        watcher.calls++;
        syscall(SYS_futex, &watcher.calls, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
    lock_release(LOCK_WATCHER);
    return result;
}

void watcher_remove(struct watch *watch)
{
    lock_take(LOCK_WATCHER);
    struct watch **link = &watcher.watches;
    while (*link && *link != watch)
        link = &(*link)->next;
    if (*link)
        *link = watch->next;
    lock_release(LOCK_WATCHER);
    if (watch->descriptor >= 0 && has_descriptor(watch))
        file_close(watch->descriptor);
    watch->descriptor = -1;
}
