#include "papillon/sampling/family.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "papillon/launch/engine_run.h"
#include "papillon/results/origin.h"

enum { ATTEMPTS_TO_ATTACH = 4, NEGLIGIBLE_PART = 50, SLICE_NS = 300000 };

static struct rlimit descriptors_before;

static void add_roots(struct family *family)
{
    int pid = family->request.pid;
    struct id_list threads = procfs_threads(pid);
    struct thread_state state;
    for (size_t i = 0; i < threads.count; i++)
        if (procfs_state(pid, threads.items[i], &state))
            tasks_name(tasks_fork(&family->tasks, NULL, pid, threads.items[i]), state.name);
    free(threads.items);
    if (!family->tasks.count)
        tasks_fork(&family->tasks, NULL, pid, pid);
    for (size_t i = 0; threads.count && i < family->tasks.count; i++)
        if (!procfs_is_alive(pid, family->tasks.all[i]->tid))
            tasks_exit(&family->tasks, family->tasks.all[i]);
}

static bool has_kind(const struct event_terms *event, enum usage_kind kind)
{
    for (int i = 0; i < event->count; i++)
        if (event_terms_usage_kind(&event->terms[i]) == kind)
            return true;
    return false;
}

/* An ordinary user may not count them, since they happen in the kernel, but may be told of each. */
static bool needs_switch_records(const struct event_terms *event, int pid)
{
    if (event->count != 1 || !has_kind(event, USAGE_SWITCHES))
        return false;
    struct perf_event_attr attributes = event_terms_attributes(event->terms);
    int descriptor = event_terms_open(&attributes, pid, -1, -1);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor < 0;
}

static void open_event(struct family *family, size_t number)
{
    const struct event_terms *terms = &family->request.events[number];
    struct family_event *event = &family->events[number];
    event->refusal = family->refusal;
    if (!terms->count || (event->way == BY_SWITCH_RECORDS && !family->refusal))
        return;
    if (!event->refusal && (has_kind(terms, USAGE_USER_TIME) || has_kind(terms, USAGE_SYSTEM_TIME)))
        event->refusal = EOPNOTSUPP;
    event->counts = (struct perf_counts){terms, !family->request.is_running,
                                         .counts_late = family->request.wants_exact_threads};
    if (!event->refusal)
        event->refusal =
            perf_counts_open(&event->counts, &family->rings, &family->watch, &family->tasks);
    event->way = !event->refusal                ? BY_COUNTER
                 : event_terms_are_usage(terms) ? BY_POLLING
                                                : BY_NOTHING;
}

static void open_events(struct family *family)
{
    const struct family_request *request = &family->request;
    struct perf_tasks_request rings = request->rings;
    for (size_t i = 0; i < request->event_count; i++) {
        bool by_records = needs_switch_records(&request->events[i], request->pid);
        family->events[i].way = by_records ? BY_SWITCH_RECORDS : BY_NOTHING;
        rings.wants_switches |= by_records;
    }
    if (!perf_counts_are_reported() && request->wants_exact_threads)
        rings.watermark = 0;
    family->refusal = perf_tasks_open(&family->watch, &family->rings, &family->tasks, rings);
    if (!family->refusal && request->open && (family->refusal = request->open(request->context)))
        perf_rings_close(&family->rings);
    for (size_t i = 0; i < request->event_count; i++)
        open_event(family, i);
}

static void close_events(struct family *family)
{
    perf_rings_close(&family->rings);
    perf_tasks_free(&family->watch);
    for (size_t i = 0; i < family->request.event_count; i++)
        perf_counts_free(&family->events[i].counts);
    tasks_free(&family->tasks);
}

/* Such a thread may have inherited none of the events, or only some. */
static size_t count_new_threads(struct family *family)
{
    struct id_list threads = procfs_threads(family->request.pid);
    size_t count = 0;
    for (size_t i = 0; i < threads.count; i++)
        count += !tasks_find(&family->tasks, threads.items[i]);
    free(threads.items);
    return count;
}

void family_open(struct family *family, struct family_request request)
{
    *family = (struct family){.request = request,
                              .events = tool_allocate(request.event_count, sizeof *family->events)};
    getrlimit(RLIMIT_NOFILE, &descriptors_before);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){descriptors_before.rlim_max, descriptors_before.rlim_max});
    for (int attempt = 1;; attempt++) {
        add_roots(family);
        open_events(family);
        family->missed_threads = family->refusal ? 0 : count_new_threads(family);
        if (!family->missed_threads || attempt == ATTEMPTS_TO_ATTACH)
            break;
        close_events(family);
    }
    family->needs_polling = family->poller.finds_tasks = family->refusal;
    for (size_t i = 0; i < request.event_count; i++) {
        family->needs_polling |=
            family->events[i].way == BY_POLLING ||
            (!request.wants_exact_threads && event_terms_are_usage(&request.events[i]) &&
             !perf_counts_are_reported());
        family->poller.wants_switches |= has_kind(&request.events[i], USAGE_SWITCHES);
    }
    task_poller_start(&family->poller, &family->tasks);
}

void family_wake_promptly(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.slice_ns = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void take_record(void *context, const struct perf_event_header *record,
                        const struct record_stamp *stamp)
{
    struct family *family = context;
    perf_tasks_take(&family->watch, &family->tasks, record, stamp);
    for (size_t i = 0; i < family->request.event_count; i++)
        perf_counts_take(&family->events[i].counts, &family->tasks, record, stamp);
    if (family->request.take)
        family->request.take(family->request.context, record, stamp);
}

bool family_drain(struct family *family)
{
    return perf_rings_drain(&family->rings, take_record, family);
}

int family_descriptor(const struct family *family)
{
    return family->refusal ? -1 : family->rings.waiter;
}

void family_poll(struct family *family)
{
    task_poller_poll(&family->poller, &family->tasks);
}

static bool is_survivor(const struct family *family, const struct process *process)
{
    return !family->request.is_running && process->living &&
           procfs_is_alive(process->pid, process->pid);
}

static bool has_survivors(const struct family *family)
{
    for (size_t i = 0; i < family->tasks.count; i++)
        if (family->tasks.all[i]->process->id == i &&
            is_survivor(family, family->tasks.all[i]->process))
            return true;
    return false;
}

void family_finish(struct family *family)
{
    family_drain(family);
    for (int pauses = 0; pauses < SURVIVOR_PAUSES && has_survivors(family); pauses++) {
        usleep(SURVIVOR_PAUSE_US);
        family_drain(family);
    }
    task_poller_poll_all(&family->poller, &family->tasks);
    for (size_t i = 0; i < family->request.event_count; i++)
        perf_counts_finish(&family->events[i].counts, &family->tasks);
}

static struct task_count count_by_polling(struct family *family, const struct task *task,
                                          const struct event_terms *terms)
{
    long long usage[USAGE_KINDS];
    task_poller_usage(&family->poller, task, usage);
    long long unseen_ns = task_poller_unseen_ns(&family->poller, task);
    return (struct task_count){true, event_terms_value(terms, usage),
                               unseen_ns > usage[USAGE_TIME] / NEGLIGIBLE_PART ? ORIGIN_INCOMPLETE
                                                                               : 0};
}

struct task_count family_count(struct family *family, const struct task *task, size_t event)
{
    const struct event_terms *terms = &family->request.events[event];
    struct task_count count = {0};
    switch (family->events[event].way) {
    case BY_COUNTER:
        count = perf_counts_of(&family->events[event].counts, task);
        return !count.is_known && (!task->has_ended || family->needs_polling) &&
                       event_terms_are_usage(terms)
                   ? count_by_polling(family, task, terms)
                   : count;
    case BY_SWITCH_RECORDS:
        return (struct task_count){
            true, *TASK_ITEM(family->watch.switches, family->watch.switch_count, task),
            family->watch.lost ? ORIGIN_INCOMPLETE : 0};
    case BY_POLLING:
        return count_by_polling(family, task, terms);
    default:
        return count;
    }
}

struct task_count family_total(struct family *family, size_t event)
{
    if (family->events[event].way == BY_COUNTER)
        return perf_counts_total(&family->events[event].counts);
    struct task_count total = {.is_known = family->events[event].way != BY_NOTHING};
    for (size_t i = 0; i < family->tasks.count; i++)
        total.value += family_count(family, family->tasks.all[i], event).value;
    return total;
}

struct omission {
    size_t count;
    const struct task *first;
};

static void widen(struct omission *gap, const struct task *task)
{
    if (gap->count++ == 0)
        gap->first = task;
}

static void explain(struct strings *problems, struct omission gap, const char *what)
{
    if (gap.count == 0)
        return;
    const char *more = gap.count > 1 ? intern_print(" and %zu more", gap.count - 1) : "";
    strings_add(problems, intern_print("%s (process %d)%s: %s", intern(gap.first->name),
                                       gap.first->process->pid, more, what));
}

void family_explain_gaps(struct family *family, struct strings *problems)
{
    static const char *const causes[OBSTACLES] = {
        [OBSTACLE_PRIVILEGED] =
            "is setuid, or otherwise closed to its user, so its work is missing",
        [OBSTACLE_32_BIT] = "is a 32-bit program, so its samples have no stacks",
        [OBSTACLE_UNTRACEABLE] =
            "may not be traced, and perf events are refused, so its samples are missing",
        [OBSTACLE_TRACED] = "has a tracer, and perf events are refused, so its samples are missing",
        [OBSTACLE_TRACER_RUNS] =
            "ran beside a program that uses ptrace, so its samples are missing"};
    struct omission gaps[OBSTACLES] = {0}, running = {0};
    for (size_t i = 0; i < family->tasks.count; i++) {
        const struct task *task = family->tasks.all[i];
        if (task->process->id != i)
            continue;
        widen(&gaps[task->process->obstacle], task);
        if (is_survivor(family, task->process))
            widen(&running, task);
    }
    for (int i = OBSTACLE_NONE + 1; i < OBSTACLES; i++)
        explain(problems, gaps[i], causes[i]);
    explain(problems, running, "is still running, so only its work so far is counted");
    if (family->missed_threads)
        strings_add(problems, "threads kept starting during the attachment, so the work of a few "
                              "may be missing");
}

void family_close(struct family *family)
{
    close_events(family);
    procfs_close_files();
    task_poller_free(&family->poller);
    free(family->events);
    setrlimit(RLIMIT_NOFILE, &descriptors_before);
}
