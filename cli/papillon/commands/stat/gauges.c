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

/* Polls start quick, for a short command, and take at most a twentieth of the time. */
enum { FIRST_PAUSE_NS = 250000, LONGEST_PAUSE_NS = 10000000, PAUSE_FOR_EACH_NS = 20 };
enum { SLOW_POLL_NS = 5000000, UNACCOUNTED_NS = 20000000, MOST_GENERATIONS = 64 };

static void give_up(struct gauges *gauges, int event)
{
    snprintf(gauges->reasons[event], REASON_SIZE, "%s", papillon_last_reason());
    set_stop_and_discard(&gauges->of[event].set);
    set_stop_and_discard(&gauges->of[event].own_set);
}

/* `task` is 0 for none. */
static int begin(int *set, const struct listed_event *event, pid_t task)
{
    *set = set_of((char *[]){NULL});
    int result = PAPI_add_event(*set, (int)event->info.event_code);
    if (result == PAPI_OK && task)
        result = PAPI_attach(*set, (unsigned long)task);
    return result == PAPI_OK ? PAPI_start(*set) : result;
}

void gauges_start(struct gauges *gauges, const struct event_list *list, struct launch *launch,
                  char (*reasons)[REASON_SIZE])
{
    *gauges = (struct gauges){list,
                              reasons,
                              launch,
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
        else if (begin(&gauge->set, event, is_process_total ? launch->pid : 0) != PAPI_OK ||
                 (is_process_total && begin(&gauge->own_set, event, 0) != PAPI_OK))
            give_up(gauges, i);
        gauges->has_levels |= event->is_level;
        gauges->has_process_levels |= event->is_level && event->scope == SCOPE_PROCESS;
        if (event->scope == SCOPE_PROCESS && gauges->clock == PAPI_NULL)
            gauges->clock = attached_set_start_clock(launch->pid);
    }
}

static struct count count_of(int set, int result, long long value)
{
    struct count count = {.is_known = result == PAPI_OK, .value = value};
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
        struct count count = count_of(set, result, value);
        keep_greater(&gauge->whole, count);
        keep_greater(&gauge->recent, count);
    }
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

static void poll_levels(struct gauges *gauges)
{
    long long began_ns = clock_thread_ns();
    if (!gauges->has_ended && gauges->has_process_levels)
        poll_descendants(gauges, gauges->launch->pid, 0);
    for (int i = 0; i < gauges->list->count; i++)
        if (is_level_of(gauges, i, SCOPE_NODE) &&
            read_level(&gauges->of[i], gauges->of[i].set) != PAPI_OK)
            give_up(gauges, i);
    long long ended_ns = launch_elapsed_ns(gauges->launch);
    long long busy_ns = clock_thread_ns() - began_ns, owed_ns = busy_ns * PAUSE_FOR_EACH_NS;
    gauges->has_slow_polls |= busy_ns > SLOW_POLL_NS;
    gauges->next_poll_ns = ended_ns + (owed_ns > gauges->pause_ns ? owed_ns : gauges->pause_ns);
    gauges->pause_ns = llround(fmin(LONGEST_PAUSE_NS, 1.5 * (double)gauges->pause_ns));
}

/* The kernel adds a process's I/O to its parent's when that waits for it. This process does none
 * within launch_wait, so what it gains there is the command's, and all of it. */
static bool wait_and_inherit(struct gauges *gauges, long long until_ns)
{
    for (int i = 0; i < gauges->list->count; i++)
        if (gauges->of[i].own_set != PAPI_NULL && PAPI_reset(gauges->of[i].own_set) != PAPI_OK)
            give_up(gauges, i);
    gauges->has_ended = launch_wait(gauges->launch, until_ns);
    for (int i = 0; gauges->has_ended && i < gauges->list->count; i++) {
        struct gauge *gauge = &gauges->of[i];
        int set = gauge->own_set != PAPI_NULL ? gauge->own_set : gauge->set;
        long long value = 0;
        if (set == PAPI_NULL || gauges->list->events[i].is_level)
            continue;
        int result = PAPI_stop(set, &value);
        gauge->whole = count_of(set, result, value);
        if (result != PAPI_OK)
            give_up(gauges, i);
    }
    return gauges->has_ended;
}

/* The kernel's clock follows every descendant, but what wait tells is only of those waited for. */
static void notice_orphans(struct gauges *gauges)
{
    long long all_ns, waited_ns = usage_processor_ns(&gauges->launch->usage);
    gauges->has_orphans = gauges->clock != PAPI_NULL &&
                          PAPI_read(gauges->clock, &all_ns) == PAPI_OK &&
                          all_ns > waited_ns + waited_ns / 4 + UNACCOUNTED_NS;
}

bool gauges_wait(struct gauges *gauges, long long until_ns)
{
    while (gauges->has_levels && (until_ns < 0 || gauges->next_poll_ns < until_ns) &&
           !wait_and_inherit(gauges, gauges->next_poll_ns))
        poll_levels(gauges);
    if (!gauges->has_ended)
        wait_and_inherit(gauges, until_ns);
    if (gauges->has_levels &&
        (gauges->has_ended || gauges->launch->elapsed_ns >= gauges->next_poll_ns))
        poll_levels(gauges);
    if (gauges->has_ended)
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
            gauge->recent.is_known = false;
        } else if (gauges->has_ended) {
            counts[i] = gauge->whole;
        } else {
            int result = PAPI_read(gauge->set, &value);
            counts[i] = count_of(gauge->set, result, value);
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
