#include "papillon/commands/stat/thread_counts.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "papillon/sampling/family.h"
#include "util/clock.h"

enum { RING_SIZE = 256 << 10, WATERMARK = 8, DRAINING_NS = 20000000 };

/* Each poll comes after a fraction of the time so far, so little of any long thread goes unseen. */
enum { LEAST_POLLING_NS = 1000000, MOST_POLLING_NS = 10000000, POLLING_FRACTION = 200 };

struct thread_counts {
    const struct event_list *list;
    struct event_terms events[MOST_EVENTS];
    const char *refusals[MOST_EVENTS];
    struct family family;
    pthread_mutex_t lock; /* of the family */
    pthread_t keeper;
    int stop; /* an eventfd, which ends the keeper */
};

static long long pause_ns(const struct family *family, long long elapsed_ns)
{
    long long pause = elapsed_ns / POLLING_FRACTION;
    if (!family->needs_polling)
        return DRAINING_NS;
    return pause < LEAST_POLLING_NS  ? LEAST_POLLING_NS
           : pause > MOST_POLLING_NS ? MOST_POLLING_NS
                                     : pause;
}

static void *keep_up(void *context)
{
    struct thread_counts *threads = context;
    struct family *family = &threads->family;
    struct pollfd awaited[] = {{threads->stop, POLLIN, 0}, {family_descriptor(family), POLLIN, 0}};
    family_wake_promptly();
    for (long long start = clock_ns(CLOCK_MONOTONIC); !awaited[0].revents;) {
        struct timespec pause = {0, pause_ns(family, clock_ns(CLOCK_MONOTONIC) - start)};
        ppoll(awaited, LENGTH(awaited), &pause, NULL);
        pthread_mutex_lock(&threads->lock);
        family_drain(family);
        if (family->needs_polling)
            family_poll(family);
        pthread_mutex_unlock(&threads->lock);
    }
    procfs_close_files();
    return NULL;
}

struct thread_counts *thread_counts_start(const struct event_list *list, const bool *wanted,
                                          pid_t pid, bool is_running)
{
    struct thread_counts *threads = tool_allocate(1, sizeof *threads);
    threads->list = list;
    for (int i = 0; i < list->count; i++)
        if (wanted[i] &&
            !event_terms_find(&threads->events[i], (int)list->events[i].info.event_code))
            threads->refusals[i] = intern(papillon_last_reason());
    family_open(&threads->family,
                (struct family_request){pid, is_running, threads->events, (size_t)list->count,
                                        .rings = {.ring_size = RING_SIZE, .watermark = WATERMARK},
                                        .wants_exact_threads = true});
    for (int i = 0; i < list->count; i++)
        if (threads->events[i].count && threads->family.events[i].way == BY_NOTHING)
            threads->refusals[i] = intern_print("the kernel will not count it for each thread: %s",
                                                strerror(threads->family.events[i].refusal));
    pthread_mutex_init(&threads->lock, NULL);
    threads->stop = eventfd(0, EFD_CLOEXEC);
    if (threads->stop < 0 || pthread_create(&threads->keeper, NULL, keep_up, threads) != 0)
        tool_fail("cannot start a thread to follow the command's threads");
    return threads;
}

const char *thread_counts_refusal(const struct thread_counts *threads, int event)
{
    return threads->refusals[event];
}

static struct count count_of(const struct thread_counts *threads, int event,
                             struct task_count count)
{
    return (struct count){count.is_known, count.value,
                          .origin = {threads->list->events[event].provenance, count.flags}};
}

struct count thread_counts_total(struct thread_counts *threads, int event)
{
    pthread_mutex_lock(&threads->lock);
    struct task_count total = family_total(&threads->family, (size_t)event);
    pthread_mutex_unlock(&threads->lock);
    return count_of(threads, event, total);
}

void thread_counts_pause(struct thread_counts *threads)
{
    if (threads)
        pthread_mutex_lock(&threads->lock);
}

void thread_counts_resume(struct thread_counts *threads)
{
    if (threads)
        pthread_mutex_unlock(&threads->lock);
}

static void explain_unseen_time(struct family *family, const struct rusage *usage,
                                struct strings *problems)
{
    long long all[USAGE_KINDS], own[USAGE_KINDS], seen_ns = 0;
    event_terms_read_usage(usage, all);
    for (size_t i = 0; i < family->tasks.count; i++) {
        task_poller_usage(&family->poller, family->tasks.all[i], own);
        seen_ns += own[USAGE_TIME];
    }
    if (all[USAGE_TIME] - seen_ns > MOST_POLLING_NS + all[USAGE_TIME] / 20)
        strings_add(problems,
                    intern_print("perf events are refused, so threads were read from /proc, and "
                                 "their rows lack %.0f%% of the command's time",
                                 100 * (1 - (double)seen_ns / (double)all[USAGE_TIME])));
}

size_t thread_counts_finish(struct thread_counts *threads, const struct rusage *usage,
                            struct strings *problems)
{
    eventfd_write(threads->stop, 1);
    pthread_join(threads->keeper, NULL);
    family_finish(&threads->family);
    family_explain_gaps(&threads->family, problems);
    if (threads->family.refusal && usage)
        explain_unseen_time(&threads->family, usage, problems);
    if (threads->family.watch.lost)
        strings_add(problems, "threads came and went too fast, so some are missing from the list");
    return threads->family.tasks.count;
}

void thread_counts_row(struct thread_counts *threads, size_t number, struct thread_row *row)
{
    const struct task *task = threads->family.tasks.all[number];
    bool is_cut_short =
        task->process->obstacle || (!task->has_ended && !threads->family.request.is_running);
    *row = (struct thread_row){task->process->pid, task->tid, .name = intern(task->name)};
    for (int i = 0; i < threads->list->count; i++) {
        row->counts[i] = count_of(threads, i, family_count(&threads->family, task, (size_t)i));
        row->counts[i].origin.flags |= is_cut_short ? ORIGIN_INCOMPLETE : 0;
    }
}

void thread_counts_free(struct thread_counts *threads)
{
    family_close(&threads->family);
    close(threads->stop);
    pthread_mutex_destroy(&threads->lock);
    free(threads);
}
