#include "regions/self_saving.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/own_io.h"
#include "regions/saver.h"
#include "util/clock.h"

/* A thread's clock for regions leaves out the engine's time, so it only says when to look. */
enum { LOOKING_NS = 10 * NS_PER_MS };

static struct saver saver;
static _Atomic int64_t due_ns; /* 0 if the process does not save; INT64_MAX while a thread does */

void self_saving_start(void)
{
    saver = (struct saver){0};
    mirror_open_own(&saver.mirror);
    int64_t pause = saver_start(&saver);
    due_ns = pause < 0 ? 0 : clock_ns(CLOCK_MONOTONIC) + pause;
}

void self_saving_forget(void)
{
    due_ns = 0;
}

/* Signals wait, since a handler that called exit would find the report half stored. One that a
 * limit on the size of files raises is not the program's. */
static void save_undisturbed(void)
{
    int cancel_state;
    sigset_t all, before, too_large, pending;
    struct own_io_section section;
    sigfillset(&all);
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sigpending(&pending);
    own_io_begin(&section);
    int64_t pause = saver_save(&saver, REPORT_SO_FAR);
    own_io_end(&section);
    if (!sigismember(&pending, SIGXFSZ))
        sigtimedwait(&too_large, NULL, &(struct timespec){0});
    due_ns = clock_ns(CLOCK_MONOTONIC) + pause;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

static bool is_open(const struct call *call)
{
    return call->path && !call->is_complete && !call->is_lost;
}

/* The open calls are found between the readings, since there may be many records to go through. If
 * a reading fails, so will those calls' own. */
static void save_outside_counts(struct counters *counters, struct call_log *log)
{
    long long before[log->width], after[log->width];
    bool is_read = log->open_count && counters_read_end(counters, before) == PAPI_OK;
    save_undisturbed();
    if (!is_read)
        return;
    struct call **open = calloc(log->open_count, sizeof(struct call *));
    size_t count = 0;
    for (struct call *call = log->records->calls; open && call && count < log->open_count;
         call = call->next)
        if (is_open(call))
            open[count++] = call;
    if (!open)
        call_log_lose_open(log, "there was no memory to leave the saving of the report out of it");
    else if (counters_read_start(counters, after) == PAPI_OK)
        for (size_t i = 0; i < count; i++)
            counters_leave_out(counters->plan, before, after, open[i]->values);
    free(open);
}

int64_t self_saving_look(struct counters *counters, struct call_log *log, int64_t now_ns)
{
    int64_t due = due_ns;
    if (!due)
        return INT64_MAX;
    if (clock_ns(CLOCK_MONOTONIC) >= due &&
        atomic_compare_exchange_strong(&due_ns, &due, INT64_MAX)) {
        struct failure earlier;
        int earlier_errno = errno;
        error_save(&earlier);
        save_outside_counts(counters, log);
        error_restore(&earlier);
        errno = earlier_errno;
    }
    return now_ns + LOOKING_NS;
}
