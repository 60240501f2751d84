#include "sources/node/poller.h"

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
struct polled_gauge {
    struct polled_gauge *next;
    const struct gauge *gauge;
    struct total *total;
    int descriptor;
    struct stat file; /* the descriptor's */
    char path[];
};

/* Under LOCK_POLLER. */
static struct {
    struct polled_gauge *gauges;
    pid_t process;     /* in which the thread runs; 0 if it does not */
    int64_t period_ns; /* of its sleep */
    _Atomic int calls; /* to wake early */
    sigset_t mask;     /* of the thread that started it */
} poller;

struct polled_gauge *poller_make(const struct gauge *gauge)
{
    char path[PATH_MAX] = "";
    file_locate(gauge->path, path, sizeof path);
    struct polled_gauge *polled = malloc(sizeof *polled + strlen(path) + 1);
    if (!polled)
        return error_out_of_memory(), NULL;
    *polled = (struct polled_gauge){.gauge = gauge, .descriptor = -1};
    memcpy(polled->path, path, strlen(path) + 1);
    return polled;
}

static bool is_its_file(const struct polled_gauge *polled, const struct stat *status)
{
    return status->st_dev == polled->file.st_dev && status->st_ino == polled->file.st_ino;
}

/* The program may have closed it, and used its number again. */
static bool has_descriptor(const struct polled_gauge *polled)
{
    struct stat status;
    return fstat(polled->descriptor, &status) == 0 && is_its_file(polled, &status);
}

static void look(struct polled_gauge *polled)
{
    struct stat status;
    long long raw;
    unsigned long long before = polled->total->sum;
    if (stat(polled->path, &status) != 0)
        return;
    bool is_kept = is_its_file(polled, &status) && has_descriptor(polled);
    int descriptor = is_kept ? polled->descriptor : file_open_located(polled->path);
    if (descriptor >= 0 && gauge_read_open(polled->gauge, descriptor, &raw) == PAPI_OK)
        total_advance(polled->total, polled->gauge, before, raw);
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

/* It ends when it finds nothing to poll, and so outlives a quick stop and start. If it is the last
 * to end, the program's exit handlers run in it. */
static void *keep_polling(void *unused)
{
    prctl(PR_SET_NAME, "papillon-watch", 0, 0, 0);
    lock_take(LOCK_POLLER);
    while (poller.gauges && !is_last_thread()) {
        poller.period_ns = INT64_MAX;
        for (struct polled_gauge *polled = poller.gauges; polled; polled = polled->next) {
            look(polled);
            if (total_period_ns(polled->gauge) < poller.period_ns)
                poller.period_ns = total_period_ns(polled->gauge);
        }
        struct timespec period = {poller.period_ns / NS_PER_SECOND,
                                  poller.period_ns % NS_PER_SECOND};
        int calls = poller.calls;
        lock_release(LOCK_POLLER);
        syscall(SYS_futex, &poller.calls, FUTEX_WAIT_PRIVATE, calls, &period, NULL, 0);
        lock_take(LOCK_POLLER);
    }
    sigset_t mask = poller.mask;
    poller.process = 0;
    lock_release(LOCK_POLLER);
    if (is_last_thread())
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return unused;
}

static int start_thread(void)
{
    pthread_t thread;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &poller.mask);
    int failure = pthread_create(&thread, NULL, keep_polling, NULL);
    pthread_sigmask(SIG_SETMASK, &poller.mask, NULL);
    if (failure) {
        errno = failure;
        return error_from_errno("cannot start the thread that sees counters wrap");
    }
    pthread_detach(thread);
    poller.process = getpid();
    return PAPI_OK;
}

int poller_add(struct polled_gauge *polled, struct total *total)
{
    polled->total = total;
    polled->descriptor = file_open_located(polled->path);
    if (polled->descriptor < 0 || fstat(polled->descriptor, &polled->file) != 0)
        return error_from_errno("cannot open %s", polled->path);
    lock_take(LOCK_POLLER);
    int result = poller.process == getpid() ? PAPI_OK : start_thread();
    if (result == PAPI_OK) {
        polled->next = poller.gauges;
        poller.gauges = polled;
    }
    if (total_period_ns(polled->gauge) < poller.period_ns) {
        poller.calls++;
        syscall(SYS_futex, &poller.calls, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
    lock_release(LOCK_POLLER);
    return result;
}

void poller_remove(struct polled_gauge *polled)
{
    lock_take(LOCK_POLLER);
    struct polled_gauge **link = &poller.gauges;
    while (*link && *link != polled)
        link = &(*link)->next;
    if (*link)
        *link = polled->next;
    lock_release(LOCK_POLLER);
    if (polled->descriptor >= 0 && has_descriptor(polled))
        file_close(polled->descriptor);
    polled->descriptor = -1;
}
