#include "papillon/commands/stat/gauges.h"

#include <errno.h>
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/events.h"
#include "common/tool.h"
#include "util/clock.h"

/* Polls start quick, for a short command. They take at most a twentieth of a processor, and keep a
 * driver busy for at most a fifth of the time. */
enum {
    FIRST_PAUSE_NS = 250000,
    LONGEST_PAUSE_NS = 10000000,
    PAUSE_FOR_EACH_NS = 20,
    PAUSE_FOR_EACH_WAITING_NS = 4
};
enum { SLOW_POLL_NS = 5000000, UNACCOUNTED_NS = 20000000, MOST_GENERATIONS = 64 };

static void give_up(struct gauges *gauges, int event)
{
    snprintf(gauges->reasons[event], REASON_SIZE, "%s", papillon_last_reason());
    set_stop_and_discard(&gauges->of[event].set);
    set_stop_and_discard(&gauges->of[event].own_set);
}

/* Only io has the sum over a command's threads and children of what appio has for each. */
static const char *name_for_process(const struct listed_event *event)
{
    static const char *const sums[][2] = {{"appio:::READ_BYTES", "io:::rchar"},
                                          {"appio:::READ_CALLS", "io:::syscr"},
                                          {"appio:::WRITE_BYTES", "io:::wchar"},
                                          {"appio:::WRITE_CALLS", "io:::syscw"}};
    for (size_t i = 0; i < LENGTH(sums); i++)
        if (strcmp(event->info.symbol, sums[i][0]) == 0)
            return sums[i][1];
    return event->info.symbol;
}

static void follow_engine(struct gauge *gauge, const struct listed_event *event,
                          const struct shared_header *header)
{
    const char *name = name_for_process(event);
    gauge->by_engine = strcmp(name, "io:::rchar") == 0   ? &header->own_bytes_read
                       : strcmp(name, "io:::syscr") == 0 ? &header->own_reads
                                                         : NULL;
    gauge->by_engine_at_start = gauge->by_engine ? *gauge->by_engine : 0;
}

/* `task` is 0 for none. */
static int begin(int *set, const struct listed_event *event, pid_t task)
{
    *set = set_of((char *[]){NULL});
    int result = PAPI_add_named_event(*set, name_for_process(event));
    if (result == PAPI_OK && task)
        result = PAPI_attach(*set, (unsigned long)task);
    return result == PAPI_OK ? PAPI_start(*set) : result;
}

/* Last, since it may have taken a while to start the others. */
static void restart_totals_of_node(struct gauges *gauges)
{
    for (int i = 0; i < gauges->list->count; i++) {
        const struct listed_event *event = &gauges->list->events[i];
        if (gauges->of[i].set == PAPI_NULL || event->scope != SCOPE_NODE || event->is_level)
            continue;
        if (PAPI_reset(gauges->of[i].set) != PAPI_OK)
            give_up(gauges, i);
        gauges->of[i].started_ns = clock_ns(CLOCK_MONOTONIC);
    }
}

void gauges_start(struct gauges *gauges, const struct event_list *list, struct subject *subject,
                  struct thread_counts *threads, const struct shared *shared,
                  char (*reasons)[REASON_SIZE])
{
    *gauges = (struct gauges){list,
                              reasons,
                              subject,
                              threads,
                              .clock = PAPI_NULL,
                              .pause_ns = FIRST_PAUSE_NS,
                              .next_poll_ns = FIRST_PAUSE_NS};
    for (int i = 0; i < list->count; i++) {
        const struct listed_event *event = &list->events[i];
        struct gauge *gauge = &gauges->of[i];
        bool is_process_total = event->scope == SCOPE_PROCESS && !event->is_level;
        gauge->set = gauge->own_set = PAPI_NULL;
        if (!listed_event_is_gauge(event))
            continue;
        if (event->scope == SCOPE_PROCESS && event->is_level &&
            access("/proc/thread-self/children", R_OK) != 0)
            snprintf(reasons[i], REASON_SIZE,
                     "finding the command's processes needs a kernel with CONFIG_PROC_CHILDREN");
        else if (begin(&gauge->set, event, is_process_total ? subject->pid : 0) != PAPI_OK ||
                 (is_process_total && !subject->is_running &&
                  begin(&gauge->own_set, event, 0) != PAPI_OK))
            give_up(gauges, i);
        if (shared)
            follow_engine(gauge, event, shared->header);
        gauges->needs_polls |= event->is_level || (is_process_total && subject->is_running);
        gauges->has_process_levels |= event->is_level && event->scope == SCOPE_PROCESS;
        if (event->scope == SCOPE_PROCESS && !subject->is_running && gauges->clock == PAPI_NULL)
            gauges->clock = attached_set_start_clock(subject->pid);
    }
    restart_totals_of_node(gauges);
}

static struct count count_of(const struct gauge *gauge, int set, int result, long long value)
{
    uint64_t by_engine = gauge->by_engine ? *gauge->by_engine - gauge->by_engine_at_start : 0;
    value = by_engine > (uint64_t)value ? 0 : value - (long long)by_engine;
    struct count count = {.is_known = result == PAPI_OK, .value = value};
    if (gauge->started_ns)
        count.span_ns = clock_ns(CLOCK_MONOTONIC) - gauge->started_ns;
    if (count.is_known)
        papillon_value_origin(set, 0, &count.origin);
    return count;
}

static void keep_greater(struct count *kept, struct count count)
{
    if (!kept->is_known || count.value > kept->value)
        *kept = count;
}

static int read_level(struct gauge *gauge, int set)
{
    long long value = 0;
    int result = PAPI_read(set, &value);
    if (result == PAPI_OK) {
        struct count count = count_of(gauge, set, result, value);
        keep_greater(&gauge->whole, count);
        keep_greater(&gauge->recent, count);
    }
    return result;
}

static void keep_mean(struct count *kept, struct average *average, struct count count, long long ns)
{
    average->sum += (long double)count.value * ns;
    average->ns += ns;
    *kept = count;
    if (average->ns)
        kept->value = llroundl(average->sum / average->ns);
}

static int read_averaged(struct gauge *gauge, long long now_ns)
{
    long long value = 0;
    int result = PAPI_read(gauge->set, &value);
    if (result == PAPI_OK) {
        struct count count = count_of(gauge, gauge->set, result, value);
        keep_mean(&gauge->whole, &gauge->whole_average, count, now_ns - gauge->polled_ns);
        keep_mean(&gauge->recent, &gauge->recent_average, count, now_ns - gauge->polled_ns);
    }
    gauge->polled_ns = now_ns;
    return result;
}

/* False if the task has ended, which it may at any moment. */
static bool poll_task(struct gauges *gauges, int event, pid_t task)
{
    int set, result = begin(&set, &gauges->list->events[event], task);
    if (result == PAPI_OK)
        result = read_level(&gauges->of[event], set);
    bool has_ended = result == PAPI_ECLOST || result == PAPI_ENOEVNT ||
                     (result != PAPI_OK && kill(task, 0) != 0 && errno == ESRCH);
    if (result != PAPI_OK && !has_ended) {
        snprintf(gauges->reasons[event], REASON_SIZE, "%s", papillon_last_reason());
        gauges->of[event].flags |= ORIGIN_INCOMPLETE;
    }
    set_stop_and_discard(&set);
    return !has_ended;
}

static bool is_level_of(const struct gauges *gauges, int event, enum scope scope)
{
    const struct listed_event *listed = &gauges->list->events[event];
    return gauges->of[event].set != PAPI_NULL && listed->is_level && listed->scope == scope;
}

/* Any thread that lives tells of the whole process. `children` has a path for each. */
static void poll_process(struct gauges *gauges, const glob_t *children)
{
    for (int event = 0; event < gauges->list->count; event++) {
        bool is_seen = !is_level_of(gauges, event, SCOPE_PROCESS);
        for (size_t i = 0; !is_seen && i < children->gl_pathc; i++)
            is_seen = poll_task(
                gauges, event,
                (pid_t)strtol(strstr(children->gl_pathv[i], "task/") + strlen("task/"), NULL, 10));
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void poll_descendants(struct gauges *gauges, pid_t process, int generation)
{
    glob_t children = {0};
    char pattern[64], *word = NULL;
    size_t size = 0;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", process);
    if (generation < MOST_GENERATIONS)
        glob(pattern, GLOB_NOSORT, NULL, &children);
    poll_process(gauges, &children);
    for (size_t i = 0; i < children.gl_pathc; i++) {
        FILE *list = fopen(children.gl_pathv[i], "re");
        while (list && getdelim(&word, &size, ' ', list) > 0)
            poll_descendants(gauges, (pid_t)strtol(word, NULL, 10), generation + 1);
        if (list)
            fclose(list);
    }
    free(word);
    globfree(&children);
}

static bool is_running_total(const struct gauges *gauges, int event)
{
    const struct listed_event *listed = &gauges->list->events[event];
    return gauges->subject->is_running && gauges->of[event].set != PAPI_NULL && !listed->is_level &&
           listed->scope == SCOPE_PROCESS;
}

/* A process that is another's child takes its totals with it, so the latest are kept. */
static void poll_totals(struct gauges *gauges)
{
    for (int i = 0; i < gauges->list->count; i++)
        if (is_running_total(gauges, i))
            read_level(&gauges->of[i], gauges->of[i].set);
}

/* The kernel adds a process's I/O to its parent's when that waits for it. This process does none
 * meanwhile, so what it gains is the command's, and all of it. */
static void inherit(struct gauges *gauges)
{
    thread_counts_pause(gauges->threads);
    for (int i = 0; i < gauges->list->count; i++)
        if (gauges->of[i].own_set != PAPI_NULL && PAPI_reset(gauges->of[i].own_set) != PAPI_OK)
            give_up(gauges, i);
    subject_reap(gauges->subject);
    for (int i = 0; i < gauges->list->count; i++) {
        struct gauge *gauge = &gauges->of[i];
        int set = gauge->own_set != PAPI_NULL ? gauge->own_set : gauge->set;
        long long value = 0;
        if (set == PAPI_NULL || gauges->list->events[i].is_level)
            continue;
        int result = PAPI_stop(set, &value);
        if (result != PAPI_OK && is_running_total(gauges, i) && gauge->whole.is_known) {
            gauge->flags |= ORIGIN_INCOMPLETE;
            gauges->has_lost_ends = true;
            continue;
        }
        gauge->whole = count_of(gauge, set, result, value);
        if (result != PAPI_OK)
            give_up(gauges, i);
    }
    thread_counts_resume(gauges->threads);
}

static bool wait_and_inherit(struct gauges *gauges, long long until_ns)
{
    gauges->has_ended = subject_wait(gauges->subject, until_ns);
    if (gauges->has_ended)
        inherit(gauges);
    return gauges->has_ended;
}

/* A driver may take milliseconds over each, so the command's end is looked for in between. */
static void poll_node(struct gauges *gauges)
{
    for (int i = 0; i < gauges->list->count; i++) {
        struct gauge *gauge = &gauges->of[i];
        if (!is_level_of(gauges, i, SCOPE_NODE))
            continue;
        long long began_ns = gauges->subject->elapsed_ns;
        gauge->has_failed = (listed_event_is_averaged(&gauges->list->events[i])
                                 ? read_averaged(gauge, began_ns)
                                 : read_level(gauge, gauge->set)) != PAPI_OK;
        if (gauge->has_failed) {
            snprintf(gauges->reasons[i], REASON_SIZE, "%s", papillon_last_reason());
            gauge->flags |= ORIGIN_INCOMPLETE;
        }
        if (!gauges->has_ended && wait_and_inherit(gauges, 0))
            gauges->has_slow_polls |= gauges->subject->elapsed_ns - began_ns > SLOW_POLL_NS;
    }
}

static void poll_levels(struct gauges *gauges)
{
    long long began_ns = clock_thread_ns();
    if (!gauges->has_ended)
        poll_totals(gauges);
    if ((!gauges->has_ended || gauges->subject->is_running) && gauges->has_process_levels)
        poll_descendants(gauges, gauges->subject->pid, 0);
    gauges->has_slow_polls |= clock_thread_ns() - began_ns > SLOW_POLL_NS;
    long long asked_ns = subject_elapsed_ns(gauges->subject);
    poll_node(gauges);
    long long ended_ns = subject_elapsed_ns(gauges->subject);
    long double owed_ns = fmaxl((clock_thread_ns() - began_ns) * PAUSE_FOR_EACH_NS,
                                (ended_ns - asked_ns) * PAUSE_FOR_EACH_WAITING_NS);
    gauges->next_poll_ns = ended_ns + (long long)fmaxl(owed_ns, gauges->pause_ns);
    gauges->pause_ns = llround(fmin(LONGEST_PAUSE_NS, 1.5 * (double)gauges->pause_ns));
}

/* The kernel's clock follows every descendant, but what wait tells is only of those waited for. */
static void notice_orphans(struct gauges *gauges)
{
    long long all_ns, waited_ns = usage_processor_ns(subject_usage(gauges->subject));
    gauges->has_orphans = gauges->clock != PAPI_NULL &&
                          PAPI_read(gauges->clock, &all_ns) == PAPI_OK &&
                          all_ns > waited_ns + waited_ns / 4 + UNACCOUNTED_NS;
}

bool gauges_wait(struct gauges *gauges, long long until_ns)
{
    while (gauges->needs_polls && !gauges->has_ended &&
           (until_ns < 0 || gauges->next_poll_ns < until_ns) &&
           !wait_and_inherit(gauges, gauges->next_poll_ns))
        poll_levels(gauges);
    if (!gauges->has_ended)
        wait_and_inherit(gauges, until_ns);
    if (gauges->needs_polls && !gauges->has_ended) {
        if (gauges->subject->elapsed_ns >= gauges->next_poll_ns)
            poll_levels(gauges);
        else
            poll_node(gauges); /* each interval has a reading of its own */
    }
    if (gauges->needs_polls && gauges->has_ended) /* which the poll above may have found */
        poll_levels(gauges);
    if (gauges->has_ended && !gauges->subject->is_running)
        notice_orphans(gauges);
    return gauges->has_ended;
}

void gauges_read(struct gauges *gauges, struct count *counts, bool since_start)
{
    for (int i = 0; i < gauges->list->count; i++) {
        struct gauge *gauge = &gauges->of[i];
        long long value = 0;
        if (gauge->set == PAPI_NULL)
            continue;
        if (gauges->list->events[i].is_level) {
            counts[i] = since_start ? gauge->whole : gauge->recent;
            counts[i].is_known &= !gauge->has_failed;
            gauge->recent.is_known = false;
            gauge->recent_average = (struct average){0};
        } else if (gauges->has_ended) {
            counts[i] = gauge->whole;
        } else {
            int result = PAPI_read(gauge->set, &value);
            counts[i] = count_of(gauge, gauge->set, result, value);
            /* A running child's runtime is known of before the child's I/O is. */
            gauge->least = counts[i].value > gauge->least ? counts[i].value : gauge->least;
            counts[i].value = gauge->least;
        }
        counts[i].origin.flags |= gauge->flags;
        if (since_start && !counts[i].is_known && !*gauges->reasons[i])
            snprintf(gauges->reasons[i], REASON_SIZE, "the command ended before it could be read");
    }
}

void gauges_end(struct gauges *gauges)
{
    set_stop_and_discard(&gauges->clock);
    for (int i = 0; i < gauges->list->count; i++) {
        set_stop_and_discard(&gauges->of[i].set);
        set_stop_and_discard(&gauges->of[i].own_set);
    }
}
