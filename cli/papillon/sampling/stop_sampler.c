#include "papillon/sampling/stop_sampler.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"

enum {
    LEAST_TICK_NS = 1000000,
    USUAL_TICK_NS = 4100000,
    SLOW_TICK_NS = 16000000,     /* while no thread spends time in the kernel */
    KERNEL_SPELL_NS = 300000000, /* of its own time, for which a thread is stopped after it has */
    QUIET_NS = 25000000,         /* in which time in the kernel would have shown in /proc */
    LONG_CALL_RESULT = 16384,    /* a call that has moved so many bytes is not brief */
    YOUTH_NS = 40000000,
    EXEC_NS = 100000000,
    SYSTEM_TIME_ERROR_NS = 15000000,
    WAKING_NS = 30000,        /* from taking a processor to the start of a tick */
    PATIENCE_NS = 2000000000, /* with a call that is still moving its bytes at the end */
    BACKLOG = 3,
    LARGE_BACKLOG = 8,      /* periods */
    REST_PER_TICK = 40,     /* so that ticks and stops take at most this part of a thread's time */
    REST_PER_READING = 200, /* so that reading mappings takes at most this part of the time */
};

struct stopped_task {
    double spent; /* the periods that stops have accounted for */
    long long kernel_periods;
    long long system_ns, spell_end_ns, faults;
    long long activity, quiet_since_ns; /* see only_computes */
    bool is_pending, has_faulted;
    char name[TASK_NAME_SIZE]; /* when its program was last looked at */

    /* Of the process, if this is its first thread. */
    enum program_trait trait;
    bool are_mappings_stale;
    long long mapped_bytes, next_reading_ns;
    long long helper_round; /* the latest in which it had a child that may be a tracer's helper */
    long long respite_ns, respite_end_ns; /* see give_respite */
};

struct pending_stop {
    struct thread_stop stop;
    struct stop_sampler *sampler;
    struct task *task;
    long long since_ns; /* the sample stands for no time before this */
    long long tick_ns, waited_ns;
};

static struct stopped_task *item_of(struct stop_sampler *sampler, const struct task *task)
{
    return TASK_ITEM(sampler->tasks, sampler->task_count, task);
}

static struct stopped_task *process_of(struct stop_sampler *sampler, const struct task *task)
{
    item_of(sampler, task);
    return &sampler->tasks[task->process->id];
}

/* 0 unless the event is a clock. */
static double period_ns(const struct stop_sampler *sampler)
{
    const struct event_terms *event = sampler->family->request.events;
    return event_terms_are_clock(event) ? (double)sampler->period / event->terms->weight : 0;
}

/* Those that have passed in the thread, by the latest poll and `more_ns` of its time since. */
static double periods_passed(struct stop_sampler *sampler, const struct task *task,
                             long long more_ns)
{
    long long usage[USAGE_KINDS];
    task_poller_usage(&sampler->family->poller, task, usage);
    return period_ns(sampler) ? (double)(usage[USAGE_TIME] + more_ns) / period_ns(sampler)
                              : (double)event_terms_value(sampler->family->request.events, usage) /
                                    (double)sampler->period;
}

static long long tick_ns(const struct stop_sampler *sampler)
{
    return period_ns(sampler)
               ? (long long)fmin(fmax(period_ns(sampler), LEAST_TICK_NS), SLOW_TICK_NS)
               : USUAL_TICK_NS;
}

/* A thread that is caught running stands for the whole of that tick, even if it is younger. */
static long long periods_owed(struct stop_sampler *sampler, const struct task *task,
                              long long more_ns)
{
    double tick = period_ns(sampler) ? fmin(1, (double)tick_ns(sampler) / period_ns(sampler)) : 0;
    return (long long)floor(periods_passed(sampler, task, more_ns) - item_of(sampler, task)->spent +
                            (1 - tick) * sample_stream_phase(task) + 1.5 * tick);
}

/* A thread that was waiting for a processor at the tick, and stands in a brief system call, is
 * where it last woke or woke another, which says nothing of where its time goes. One that stands
 * elsewhere was preempted there, and is a fair sample of its time on that side of the kernel's
 * border.
 *
 * A thread that runs in short bursts is seldom caught. If the next sample paid all that it is owed,
 * a long burst would get the time of the short ones. */
static long long periods_due(const struct pending_stop *pending,
                             const struct stopped_thread *thread)
{
    enum stop_place place = registers_place(thread);
    struct stop_sampler *sampler = pending->sampler;
    const struct task *task = pending->task;
    const struct stopped_task *item = item_of(sampler, task);
    long long waited_ns, time_ns = procfs_time_ns(task->process->pid, task->tid, &waited_ns);
    long long polled_ns = task_poller_item(&sampler->family->poller, task)->state.usage[USAGE_TIME];
    long long owed = periods_owed(sampler, task, time_ns > polled_ns ? time_ns - polled_ns : 0);
    long long now_ns = clock_ns(CLOCK_MONOTONIC), wait_ns = waited_ns - pending->waited_ns;
    if (!period_ns(sampler))
        return owed;
    bool was_waiting = wait_ns > now_ns - pending->tick_ns + WAKING_NS;
    if (place == STOP_IN_WAIT ||
        (was_waiting && place == STOP_IN_CALL && registers_result(thread) < LONG_CALL_RESULT))
        return 0;
    if (was_waiting && place != STOP_IN_CALL)
        owed -= llround(
            fmax(0, (double)item->system_ns / period_ns(sampler) - (double)item->kernel_periods));
    long long most =
        llround(fmax(1, (double)(now_ns - wait_ns - pending->since_ns) / period_ns(sampler))) +
        (owed > BACKLOG ? owed / BACKLOG : 0);
    return owed < most ? owed : most;
}

/* The scheduler also favours system calls as places to take a processor away. The kernel's own
 * measure of system time keeps that in bounds. */
static bool has_system_time_left(struct stop_sampler *sampler, const struct task *task)
{
    const struct stopped_task *item = item_of(sampler, task);
    return (double)item->kernel_periods * period_ns(sampler) <
           (double)(item->system_ns + SYSTEM_TIME_ERROR_NS);
}

static void read_mappings(struct stop_sampler *sampler, const struct task *task, uint64_t pc)
{
    struct stopped_task *process = process_of(sampler, task);
    long long now = clock_ns(CLOCK_MONOTONIC), start = clock_thread_ns();
    if (address_space_find(&task->process->space, pc) &&
        (!sampler->family->refusal || !process->are_mappings_stale ||
         now < process->next_reading_ns))
        return;
    address_space_read(&task->process->space, task->tid);
    process->are_mappings_stale = false;
    process->next_reading_ns = now + REST_PER_READING * (clock_thread_ns() - start);
}

static void take_sample(void *context, const struct stopped_thread *thread)
{
    const struct pending_stop *pending = context;
    struct stop_sampler *sampler = pending->sampler;
    const struct task *task = pending->task;
    enum stop_place place = registers_place(thread);
    long long periods = task->has_ended ? 0 : periods_due(pending, thread);
    if (periods <= 0)
        return;
    bool has_time = has_system_time_left(sampler, task);
    if (period_ns(sampler) && place == STOP_IN_CALL && !has_time)
        return;
    bool in_kernel = place == STOP_IN_CALL || (place == STOP_MAYBE_IN_FAULT && has_time &&
                                               item_of(sampler, task)->has_faulted);
    item_of(sampler, task)->spent += (double)periods;
    if (period_ns(sampler) && !(sampler->domain & (in_kernel ? PAPI_DOM_KERNEL : PAPI_DOM_USER)))
        return;
    item_of(sampler, task)->kernel_periods += in_kernel ? periods : 0;
    sampler->kernel_periods += in_kernel ? periods : 0;
    struct thread_context now = {.tid = thread->tid};
    registers_from_ptrace(thread, now.registers);
    read_mappings(sampler, task, now.registers[CFI_PC]);
    sample_stream_add(sampler->stream, task, sample_stream_unwind(sampler->stream, task, &now),
                      periods);
}

/* A stop would spoil the second exec as it has the first, and so on without end. */
static void give_respite(struct stopped_task *process)
{
    process->respite_ns = process->respite_ns ? 2 * process->respite_ns : EXEC_NS;
    process->respite_end_ns = clock_ns(CLOCK_MONOTONIC) + process->respite_ns;
}

void stop_sampler_collect(struct stop_sampler *sampler)
{
    for (size_t i = sampler->stop_count; i-- > 0;) {
        struct pending_stop *pending = &sampler->stops[i];
        thread_stop_advance(&pending->stop, sampler->own_child, take_sample, pending);
        if (pending->stop.phase == STOP_OVER) {
            item_of(sampler, pending->task)->is_pending = false;
            if (pending->stop.runs_again)
                give_respite(process_of(sampler, pending->task));
            *pending = sampler->stops[--sampler->stop_count];
        }
    }
}

static void note_obstacle(const struct stop_sampler *sampler, const struct task *task,
                          enum obstacle obstacle)
{
    if (sampler->domain != PAPI_DOM_KERNEL)
        task->process->obstacle = obstacle;
}

static enum program_trait look_at_program(struct stop_sampler *sampler, const struct task *task)
{
    enum program_trait trait = program_traits_of(&sampler->programs, task->tid);
    if (trait == PROGRAM_CLOSED && !procfs_is_alive(task->process->pid, task->tid))
        trait = PROGRAM_GONE;
    if (trait == PROGRAM_CLOSED || trait == PROGRAM_32_BIT)
        note_obstacle(sampler, task,
                      trait == PROGRAM_CLOSED ? OBSTACLE_PRIVILEGED : OBSTACLE_32_BIT);
    memcpy(item_of(sampler, task)->name, task->name, sizeof task->name);
    return process_of(sampler, task)->trait = trait;
}

static void note_changes(struct stop_sampler *sampler, const struct task *task)
{
    const struct thread_state *state = &task_poller_item(&sampler->family->poller, task)->state;
    struct stopped_task *process = process_of(sampler, task), *item = item_of(sampler, task);
    item->has_faulted = state->usage[USAGE_FAULTS] != item->faults;
    item->faults = state->usage[USAGE_FAULTS];
    if (state->is_runnable && state->mapped_bytes != process->mapped_bytes) {
        process->mapped_bytes = state->mapped_bytes;
        process->are_mappings_stale = true;
    }
    process->are_mappings_stale |= item->has_faulted;
    long long usage[USAGE_KINDS];
    task_poller_usage(&sampler->family->poller, task, usage);
    if (usage[USAGE_SYSTEM_TIME] != item->system_ns)
        item->spell_end_ns = usage[USAGE_TIME] + KERNEL_SPELL_NS;
    else if (sampler->stops_young && !item->spell_end_ns && usage[USAGE_TIME] < YOUTH_NS)
        item->spell_end_ns = YOUTH_NS;
    item->system_ns = usage[USAGE_SYSTEM_TIME];
    if (sampler->domain == PAPI_DOM_KERNEL && usage[USAGE_TIME] >= item->spell_end_ns) {
        item->spell_end_ns = 0;
        item->spent = periods_passed(sampler, task, 0);
    }
    if (task->id == task->process->id && strcmp(item->name, task->name) != 0) {
        look_at_program(sampler, task);
        process->next_reading_ns = 0;
    }
}

/* A thread has one tracer at a time, so a stop of ours would make another's attachment fail. */
struct rivals {
    const struct process *tracer; /* one of those that call ptrace */
    bool has_more_tracers;
};

/* LeakSanitizer and crash reporters attach to their own process from a child that they make with
 * no signal for its exit. */
static void note_rival(struct stop_sampler *sampler, const struct task *task, struct rivals *rivals)
{
    const struct task_poller *poller = &sampler->family->poller;
    const struct thread_state *state = &task_poller_item(&sampler->family->poller, task)->state;
    if (task->tid != task->process->pid)
        return;
    if (process_of(sampler, task)->trait == PROGRAM_TRACER) {
        rivals->has_more_tracers |= rivals->tracer != NULL;
        rivals->tracer = task->process;
    }
    const struct task *parent = state->exit_signal != SIGCHLD && task->id != task->root
                                    ? tasks_find(&sampler->family->tasks, state->parent)
                                    : NULL;
    if (parent)
        process_of(sampler, parent)->helper_round = poller->round;
}

static void ask_to_stop(struct stop_sampler *sampler, struct task *task)
{
    struct task_poller *poller = &sampler->family->poller;
    struct pending_stop pending = {.sampler = sampler,
                                   .task = task,
                                   .since_ns = poller->previous_ns,
                                   .tick_ns = sampler->woke_ns,
                                   .waited_ns = task_poller_item(poller, task)->state.waited_ns};
    enum program_trait trait = look_at_program(sampler, task);
    if (trait != PROGRAM_PLAIN && trait != PROGRAM_TRACER)
        return;
    if (thread_stop_ask(&pending.stop, task->process->pid, task->tid)) {
        *ARRAY_ADD(sampler->stops, sampler->stop_count) = pending;
        item_of(sampler, task)->is_pending = true;
        item_of(sampler, task)->activity++;
    } else if (errno == EPERM && procfs_is_alive(task->process->pid, task->tid)) {
        long long tracer = procfs_field(task->process->pid, task->tid, "status", "TracerPid", 10);
        /* One that began to exit during its last stop could not be let go. */
        if (tracer != gettid())
            note_obstacle(sampler, task, tracer > 0 ? OBSTACLE_TRACED : OBSTACLE_UNTRACEABLE);
    }
}

/* Whether it has neither slept, read nor written for a while, nor been in the kernel. A stop counts
 * as a sleep.
 */
static bool only_computes(struct stop_sampler *sampler, const struct task *task)
{
    int pid = task->process->pid;
    struct stopped_task *item = item_of(sampler, task);
    long long earlier = item->activity;
    item->activity = procfs_field(pid, task->tid, "status", "voluntary_ctxt_switches", 10) +
                     procfs_field(pid, task->tid, "io", "syscr", 10) +
                     procfs_field(pid, task->tid, "io", "syscw", 10) + item->system_ns;
    long long time_ns = task_poller_item(&sampler->family->poller, task)->state.usage[USAGE_TIME];
    if (item->activity != earlier)
        item->quiet_since_ns = time_ns;
    return time_ns - item->quiet_since_ns >= QUIET_NS;
}

/* False if the thread is of no interest for the moment. */
static bool consider(struct stop_sampler *sampler, struct task *task, struct rivals rivals)
{
    const struct task_poller *poller = &sampler->family->poller;
    const struct polled_task *polled = task_poller_item(&sampler->family->poller, task);
    const struct stopped_task *item = item_of(sampler, task);
    if (sampler->domain == PAPI_DOM_KERNEL && !item->spell_end_ns)
        return false;
    if (item->is_pending || !polled->state.is_runnable || polled->state.is_exiting ||
        polled->looked_ns != poller->now_ns || periods_owed(sampler, task, USUAL_TICK_NS) < 1 ||
        process_of(sampler, task)->helper_round == poller->round || polled->state.exit_signal == 0)
        return true;
    if (clock_ns(CLOCK_MONOTONIC) < process_of(sampler, task)->respite_end_ns)
        return true;
    if (!registers_keep_calls && !only_computes(sampler, task))
        return true;
    if (!rivals.has_more_tracers && (!rivals.tracer || rivals.tracer == task->process))
        ask_to_stop(sampler, task);
    else if (periods_owed(sampler, task, 0) > LARGE_BACKLOG)
        note_obstacle(sampler, task, OBSTACLE_TRACER_RUNS);
    return true;
}

/* Where stops are dear, they come less often and each stands for more. A short period is obeyed. */
static long long affordable_tick_ns(struct stop_sampler *sampler, size_t runnable)
{
    long long own_ns = clock_thread_ns(), cost_ns = own_ns - sampler->own_ns;
    if (sampler->own_ns && cost_ns < SLOW_TICK_NS)
        sampler->cost_ns +=
            (cost_ns / (long long)(runnable ? runnable : 1) - sampler->cost_ns) / 16;
    sampler->own_ns = own_ns;
    long long usual_ns = tick_ns(sampler), least_ns = sampler->cost_ns * REST_PER_TICK;
    return usual_ns < USUAL_TICK_NS || usual_ns > least_ns ? usual_ns
           : least_ns < SLOW_TICK_NS                       ? least_ns
                                                           : SLOW_TICK_NS;
}

long long stop_sampler_tick(struct stop_sampler *sampler, long long woke_ns)
{
    struct tasks *tasks = &sampler->family->tasks;
    struct rivals rivals = {0};
    bool is_needed = sampler->stops_young;
    sampler->woke_ns = woke_ns;
    family_poll(sampler->family);
    for (size_t i = 0; i < tasks->living_count; i++)
        note_changes(sampler, tasks->living[i]);
    for (size_t i = 0; i < tasks->living_count; i++)
        note_rival(sampler, tasks->living[i], &rivals);
    for (size_t i = 0; i < tasks->living_count; i++)
        is_needed |= consider(sampler, tasks->living[i], rivals);
    long long pause_ns = affordable_tick_ns(sampler, sampler->stop_count);
    return is_needed ? pause_ns : SLOW_TICK_NS;
}

/* The kernel lets go of a thread that never stops when this process ends. */
void stop_sampler_finish(struct stop_sampler *sampler)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (int attempt = 0; attempt < 2; attempt++) {
        long long limit = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
        for (stop_sampler_collect(sampler);
             sampler->stop_count && clock_ns(CLOCK_MONOTONIC) < limit;
             stop_sampler_collect(sampler))
            sigtimedwait(&child, NULL, &(struct timespec){0, SLOW_TICK_NS});
        for (size_t i = 0; i < sampler->stop_count; i++)
            thread_stop_give_up(&sampler->stops[i].stop);
    }
}

void stop_sampler_free(struct stop_sampler *sampler)
{
    free(sampler->tasks);
    free(sampler->stops);
    MAP_FREE(sampler->programs.known);
}
