#include "papillon/sampling/task_poller.h"

#include <string.h>
#include <unistd.h>

#include "util/clock.h"

enum {
    ACTIVE_NS = 50000000,     /* a thread that ran this recently is looked at in each round */
    TICK_NS = 4000000,        /* by which the time of a running thread lags, on most kernels */
    FEW_THREADS = 8,          /* so many can be looked at in each round, however long they sleep */
    MOST_NEW_IDS = 256,       /* that are noted in a round */
    UNSETTLED_NS = 100000000, /* for which a new id may yet turn out to be an orphan's */
    REST_PER_SCAN = 40,       /* so that scans of idle threads take at most this part of the time */
};

struct polled_task *task_poller_item(struct task_poller *poller, const struct task *task)
{
    return TASK_ITEM(poller->tasks, poller->task_count, task);
}

static struct polled_process *process_of(struct task_poller *poller, const struct task *task)
{
    task_poller_item(poller, task);
    return &poller->tasks[task->process->id].process;
}

static void add_task(struct task_poller *poller, struct tasks *tasks, const struct task *parent,
                     int pid, int tid)
{
    const struct task *known = tasks_find(tasks, tid);
    if ((!known || known->has_ended) && !MAP_HAS(poller->strangers, pid, pid) &&
        procfs_is_alive(pid, tid))
        tasks_fork(tasks, parent, pid, tid);
}

static void find_children(struct task_poller *poller, struct tasks *tasks, const struct task *task)
{
    struct id_list children = procfs_children(task->process->pid, task->tid);
    for (size_t i = 0; i < children.count; i++)
        add_task(poller, tasks, task, children.items[i], children.items[i]);
    free(children.items);
}

static void find_threads(struct task_poller *poller, struct tasks *tasks, const struct task *task)
{
    struct id_list threads = procfs_threads(task->process->pid);
    for (size_t i = 0; i < threads.count; i++)
        add_task(poller, tasks, task, task->process->pid, threads.items[i]);
    free(threads.items);
}

static void note_end(struct task_poller *poller, struct tasks *tasks, struct task *task)
{
    task_poller_item(poller, task)->state.is_runnable = false;
    if (!poller->finds_tasks)
        return;
    process_of(poller, task)->may_have_new_threads = true;
    if (task->process->living == 1)
        find_threads(poller, tasks, task);
    tasks_exit(tasks, task);
}

static void look(struct task_poller *poller, struct tasks *tasks, struct task *task, bool is_idle)
{
    struct polled_task *polled = task_poller_item(poller, task);
    struct thread_state state = polled->state;
    int pid = task->process->pid;
    if (is_idle && procfs_time_ns(pid, task->tid, NULL) == state.usage[USAGE_TIME])
        return;
    if (!procfs_state(pid, task->tid, &state)) {
        note_end(poller, tasks, task);
        return;
    }
    if (poller->wants_switches)
        state.usage[USAGE_SWITCHES] = procfs_switches(pid, task->tid);
    for (size_t i = 0; i < USAGE_KINDS; i++)
        if (state.usage[i] < polled->state.usage[i])
            state.usage[i] = polled->state.usage[i];
    long long used_ns = state.usage[USAGE_TIME] - polled->state.usage[USAGE_TIME];
    bool has_run = used_ns || state.is_runnable || !polled->looked_ns;
    polled->state = state;
    polled->looked_ns = poller->now_ns;
    polled->ran_ns = has_run ? poller->now_ns : polled->ran_ns;
    process_of(poller, task)->unplaced_ns -= used_ns;
    process_of(poller, task)->may_have_new_threads |=
        poller->finds_tasks && state.thread_count > (long long)task->process->living;
    if (poller->finds_tasks)
        tasks_name(task, state.name);
    if (state.is_zombie)
        note_end(poller, tasks, task);
    else if (has_run && poller->finds_tasks)
        find_children(poller, tasks, task);
}

/* One call tells whether any of a process's threads has run, or it has ended. */
static bool process_has_run(struct task_poller *poller, const struct task *task)
{
    struct polled_process *process = process_of(poller, task);
    clockid_t clock;
    if (process->round != poller->round) {
        long long now = clock_getcpuclockid(task->process->pid, &clock) == 0 ? clock_ns(clock) : -1;
        process->round = poller->round;
        process->has_run = now < 0 || now != process->clock_ns;
        process->unplaced_ns += now < 0 ? 1 : now - process->clock_ns;
        process->clock_ns = now < 0 ? process->clock_ns : now;
    }
    return process->has_run;
}

/* A thread that has just woken moves its process's clock only at the scheduler's next tick. So
 * `has_run` does not show the first milliseconds after a sleep. */
static bool may_be_active(struct task_poller *poller, const struct tasks *tasks,
                          const struct task *task, bool has_run)
{
    const struct polled_task *polled = task_poller_item(poller, task);
    bool is_recent = poller->now_ns - polled->ran_ns < ACTIVE_NS;
    return !polled->looked_ns || polled->state.is_runnable ||
           (has_run && (is_recent || task->process->living == 1)) ||
           (poller->wants_waking && (is_recent || tasks->living_count <= FEW_THREADS));
}

/* Tasks are added at the end, and the last takes the place of one that ends. */
static void look_at_each(struct task_poller *poller, struct tasks *tasks,
                         const struct process *process)
{
    for (size_t i = 0; i < tasks->living_count;) {
        struct task *task = tasks->living[i];
        bool has_run = process_has_run(poller, task);
        struct polled_task *polled = task_poller_item(poller, task);
        polled->round_ns = poller->now_ns - poller->previous_ns;
        bool is_active = may_be_active(poller, tasks, task, has_run);
        if (polled->looked_ns != poller->now_ns && (is_active || task->process == process))
            look(poller, tasks, task, !is_active);
        i += !task->has_ended;
    }
}

static void scan(struct task_poller *poller, struct tasks *tasks, const struct task *task)
{
    long long start = clock_thread_ns();
    if (poller->finds_tasks)
        find_threads(poller, tasks, task);
    look_at_each(poller, tasks, task->process);
    struct polled_process *process = process_of(poller, task);
    process->unplaced_ns = process->unplaced_ns > 0 ? 0 : process->unplaced_ns;
    process->may_have_new_threads = false;
    process->scan_ns = task->process->living > 1
                           ? poller->now_ns + REST_PER_SCAN * (clock_thread_ns() - start)
                           : 0;
}

/* A process whose parent has come and gone between two looks is nobody's child. It is known by
 * being new in the command's process group, with a parent outside it.
 *
 * False if it is too early to tell: a fork takes its id before the process can be seen, and a
 * parent that is ending still has its children. */
static bool settle_new_id(struct task_poller *poller, struct tasks *tasks, int pid)
{
    struct thread_state state;
    const struct task *known = tasks_find(tasks, pid);
    if (known && !known->has_ended)
        return true;
    int group = task_poller_item(poller, tasks->all[0])->state.group, own_group = getpgid(pid);
    if (own_group != group || !procfs_state(pid, pid, &state) || state.exit_signal < 0 ||
        state.parent == getppid())
        return own_group >= 0;
    const struct task *parent = tasks_find(tasks, state.parent);
    if (parent && !parent->has_ended)
        add_task(poller, tasks, parent, pid, pid);
    else if (getpgid(state.parent) != group)
        add_task(poller, tasks, NULL, pid, pid);
    else
        return procfs_is_alive(state.parent, state.parent);
    return true;
}

static void note_new_ids(struct task_poller *poller, int after, int last)
{
    for (int id = (last - after > MOST_NEW_IDS ? last - MOST_NEW_IDS : after) + 1; id <= last; id++)
        *ARRAY_ADD(poller->new_ids, poller->new_id_count) = (struct new_id){id, poller->now_ns};
}

/* Ids are kept in the order of their forks, so that a parent is known before its child. */
static void find_orphans(struct task_poller *poller, struct tasks *tasks)
{
    int earlier = poller->latest_id;
    poller->latest_id = procfs_latest_id();
    if (task_poller_item(poller, tasks->all[0])->state.group <= 0)
        return;
    bool has_wrapped = poller->latest_id < earlier;
    if (has_wrapped)
        note_new_ids(poller, earlier, earlier + MOST_NEW_IDS);
    note_new_ids(poller, has_wrapped ? 0 : earlier, poller->latest_id);
    size_t kept = 0;
    for (size_t i = 0; i < poller->new_id_count; i++)
        if (!settle_new_id(poller, tasks, poller->new_ids[i].id) &&
            poller->now_ns - poller->new_ids[i].noted_ns < UNSETTLED_NS)
            poller->new_ids[kept++] = poller->new_ids[i];
    poller->new_id_count = kept;
}

static void begin_round(struct task_poller *poller)
{
    poller->round++;
    poller->previous_ns = poller->now_ns;
    poller->now_ns = clock_ns(CLOCK_MONOTONIC);
}

void task_poller_poll(struct task_poller *poller, struct tasks *tasks)
{
    begin_round(poller);
    look_at_each(poller, tasks, NULL);
    size_t known = tasks->count;
    if (poller->finds_tasks)
        find_orphans(poller, tasks);
    if (tasks->count > known)
        look_at_each(poller, tasks, NULL);
    for (size_t i = 0; i < tasks->living_count; i++) {
        const struct polled_process *process = process_of(poller, tasks->living[i]);
        if ((process->unplaced_ns > 0 || process->may_have_new_threads) &&
            poller->now_ns >= process->scan_ns)
            scan(poller, tasks, tasks->living[i]);
    }
}

void task_poller_poll_all(struct task_poller *poller, struct tasks *tasks)
{
    begin_round(poller);
    for (size_t i = 0; i < tasks->living_count;) {
        struct task *task = tasks->living[i];
        if (poller->finds_tasks && task->tid == task->process->pid)
            find_threads(poller, tasks, task);
        look(poller, tasks, task, false);
        i += !task->has_ended;
    }
}

void task_poller_start(struct task_poller *poller, struct tasks *tasks)
{
    begin_round(poller);
    for (size_t i = 0; i < tasks->living_count; i++) {
        const struct task *task = tasks->living[i];
        struct id_list children = procfs_children(task->process->pid, task->tid);
        for (size_t j = 0; j < children.count; j++)
            (void)MAP_NUMBER(poller->strangers, pid, children.items[j]);
        free(children.items);
        process_has_run(poller, task);
    }
    poller->latest_id = procfs_latest_id();
    task_poller_poll_all(poller, tasks);
    for (size_t i = 0; i < tasks->living_count; i++)
        process_of(poller, tasks->living[i])->unplaced_ns = 0;
    for (size_t i = 0; i < poller->task_count; i++)
        memcpy(poller->tasks[i].earlier_usage, poller->tasks[i].state.usage,
               sizeof poller->tasks[i].earlier_usage);
}

void task_poller_usage(struct task_poller *poller, const struct task *task,
                       long long usage[USAGE_KINDS])
{
    const struct polled_task *polled = task_poller_item(poller, task);
    for (size_t i = 0; i < USAGE_KINDS; i++)
        usage[i] = polled->state.usage[i] - polled->earlier_usage[i];
}

long long task_poller_unseen_ns(struct task_poller *poller, const struct task *task)
{
    const struct polled_task *polled = task_poller_item(poller, task);
    return task->has_ended && !polled->state.is_zombie ? polled->round_ns + TICK_NS : 0;
}

void task_poller_free(struct task_poller *poller)
{
    free(poller->tasks);
    free(poller->new_ids);
    MAP_FREE(poller->strangers);
}
