#include "papillon/sampling/perf_tasks.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "papillon/launch/ranks.h"
#include "papillon/sampling/event_terms.h"

/* What an ordinary user may lock for each processor, in all processes together, by default. */
enum { USUAL_ALLOWANCE = 516 << 10, MOST_BYTES_OF_RINGS = 64 << 20, MOST_PROCESSORS = 8192 };

/* Enough for a program that moves to a processor which it was not given. */
enum { SPARE_RING_SIZE = 64 << 10 };

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t device_major, device_minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};

struct processors {
    int count;
    cpu_set_t allowed[MOST_PROCESSORS / CPU_SETSIZE];
};

static size_t ring_size_on(const struct processors *processors, int cpu, size_t size)
{
    return CPU_ISSET_S((size_t)cpu, sizeof processors->allowed, processors->allowed) ||
                   size < SPARE_RING_SIZE
               ? size
               : SPARE_RING_SIZE;
}

/* The first ranks on a node must not use up what the user may lock, and leave the rest nothing. */
static size_t budget_for(const struct processors *processors)
{
    struct rlimit own;
    if (!ranks_are_several() || geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &own) != 0 ||
        own.rlim_cur > MOST_BYTES_OF_RINGS)
        return MOST_BYTES_OF_RINGS;
    struct run_info run = ranks_describe_run((char *[]){NULL});
    long long sharers =
        run.job_size > 0 && run.job_size < processors->count ? run.job_size : processors->count;
    free(run.command.items);
    return own.rlim_cur +
           (size_t)((long long)USUAL_ALLOWANCE * processors->count / sharers) * 3 / 4;
}

static bool fits(const struct processors *processors, size_t size, size_t budget)
{
    size_t total = 0;
    for (int cpu = 0; cpu < processors->count; cpu++)
        total += ring_size_on(processors, cpu, size) + (size_t)getpagesize();
    return total <= budget;
}

/* Returns 0 or an errno, which is ENOBUFS if the ring is too large. */
static int watch_processor(struct perf_tasks *watch, struct perf_rings *rings,
                           const struct tasks *tasks, struct perf_tasks_request request, int cpu)
{
    struct perf_event_attr attributes = event_terms_attributes(&(papillon_term_t){
        .type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}, .domain = PAPI_DOM_USER});
    attributes.task = attributes.comm = attributes.comm_exec = attributes.watermark = true;
    attributes.mmap = attributes.mmap2 = request.wants_mappings;
    attributes.context_switch = request.wants_switches;
    attributes.wakeup_watermark =
        request.watermark ? (uint32_t)(request.ring_size / 64 * request.watermark) : 1;
    int ring = -1;
    for (size_t i = 0; i < tasks->living_count; i++) {
        int descriptor = event_terms_open(&attributes, tasks->living[i]->tid, cpu, -1);
        if (descriptor < 0 && errno == ENODEV)
            return 0; /* the processor is offline */
        if (descriptor < 0 && errno != ESRCH)
            return errno;
        if (descriptor >= 0 && ring >= 0 && !perf_rings_join(rings, ring, descriptor))
            return errno;
        if (descriptor >= 0 && ring < 0 &&
            (ring = perf_rings_add(rings, descriptor, request.ring_size, false)) < 0)
            return ENOBUFS;
    }
    if (ring < 0)
        return ESRCH;
    *ARRAY_ADD(watch->processors, watch->processor_count) = (struct watched_processor){cpu, ring};
    return 0;
}

static int watch_processors(struct perf_tasks *watch, struct perf_rings *rings,
                            const struct tasks *tasks, struct perf_tasks_request request,
                            const struct processors *processors)
{
    int error = 0;
    for (int cpu = 0; !error && cpu < processors->count; cpu++) {
        request.ring_size = ring_size_on(processors, cpu, watch->ring_size);
        error = watch_processor(watch, rings, tasks, request, cpu);
    }
    if (error) {
        perf_rings_close(rings);
        watch->processor_count = 0;
    }
    return error;
}

static void find_processors(struct processors *processors, const struct tasks *tasks)
{
    cpu_set_t own[LENGTH(processors->allowed)];
    *processors = (struct processors){.count = (int)sysconf(_SC_NPROCESSORS_CONF)};
    for (size_t i = 0; i < tasks->living_count; i++)
        if (sched_getaffinity(tasks->living[i]->tid, sizeof own, own) == 0)
            CPU_OR_S(sizeof own, processors->allowed, processors->allowed, own);
    for (int cpu = processors->count; cpu < MOST_PROCESSORS; cpu++)
        if (CPU_ISSET_S((size_t)cpu, sizeof own, processors->allowed))
            processors->count = cpu + 1;
}

int perf_tasks_open(struct perf_tasks *watch, struct perf_rings *rings, const struct tasks *tasks,
                    struct perf_tasks_request request)
{
    struct processors processors;
    find_processors(&processors, tasks);
    size_t least = 2 * (size_t)getpagesize(), budget = budget_for(&processors);
    watch->ring_size = request.ring_size > least ? request.ring_size : least;
    while (watch->ring_size > least && !fits(&processors, watch->ring_size, budget))
        watch->ring_size /= 2;
    int error;
    while ((error = watch_processors(watch, rings, tasks, request, &processors)) == ENOBUFS &&
           watch->ring_size > least)
        watch->ring_size /= 2;
    return error;
}

struct task *perf_tasks_owner(struct tasks *tasks, const struct record_stamp *stamp)
{
    struct task *task = tasks_find(tasks, (int)stamp->tid);
    if (task)
        return task;
    struct thread_state state;
    task = tasks_fork(tasks, NULL, (int)stamp->pid, (int)stamp->tid);
    if (procfs_state((int)stamp->pid, task->tid, &state))
        tasks_name(task, state.name);
    return task;
}

static void take_name(struct tasks *tasks, const struct name_record *record)
{
    struct task *task = record->header.misc & PERF_RECORD_MISC_COMM_EXEC
                            ? tasks_exec(tasks, (int)record->pid)
                            : tasks_find(tasks, (int)record->tid);
    if (task)
        tasks_name(task, record->name);
}

/* The kernel also lets go of a thread that runs a program which its user may not watch. */
static void take_exit(struct tasks *tasks, struct task *task)
{
    struct process *process = task->process;
    struct thread_state state;
    if (process->living == 1 && procfs_state(process->pid, process->pid, &state) &&
        !state.is_exiting) {
        process->obstacle = OBSTACLE_PRIVILEGED;
        tasks_name(task, state.name);
    }
    tasks_exit(tasks, task);
}

void perf_tasks_take(struct perf_tasks *watch, struct tasks *tasks,
                     const struct perf_event_header *record, const struct record_stamp *stamp)
{
    const struct task_record *fork = (const void *)record;
    const struct mapping_record *mapping = (const void *)record;
    struct task *task;
    switch (record->type) {
    case PERF_RECORD_FORK:
        tasks_fork(tasks, perf_tasks_owner(tasks, stamp), (int)fork->pid, (int)fork->tid);
        break;
    case PERF_RECORD_COMM:
        take_name(tasks, (const void *)record);
        break;
    case PERF_RECORD_MMAP2:
        address_space_add(&perf_tasks_owner(tasks, stamp)->process->space, mapping->start,
                          mapping->size, mapping->offset, mapping->inode, mapping->path);
        break;
    case PERF_RECORD_EXIT:
        take_exit(tasks, perf_tasks_owner(tasks, stamp));
        break;
    case PERF_RECORD_SWITCH:
        if ((record->misc & PERF_RECORD_MISC_SWITCH_OUT) &&
            (task = tasks_find(tasks, (int)stamp->tid)))
            ++*TASK_ITEM(watch->switches, watch->switch_count, task);
        break;
    case PERF_RECORD_LOST:
        watch->lost += (long long)((const struct lost_record *)record)->count;
        break;
    default:
        break;
    }
}

void perf_tasks_free(struct perf_tasks *watch)
{
    free(watch->processors);
    free(watch->switches);
    *watch = (struct perf_tasks){0};
}
