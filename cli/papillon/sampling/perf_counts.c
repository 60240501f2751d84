#include "papillon/sampling/perf_counts.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread's report takes 64 bytes of each ring. */
enum { LARGEST_RING = 64 << 10, BYTES_OF_RINGS = 1 << 20 };

/* In which a thread that is not scaled may have been off the PMU, as its events were removed. */
enum { SLACK_NS = 200000 };

struct read_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    struct perf_reading reading;
};

static bool needs_pmu(const papillon_term_t *term)
{
    return term->type != PERF_TYPE_SOFTWARE && term->type != PERF_TYPE_TRACEPOINT;
}

/* A clock counts both modes whatever is asked, and asking for less needs less permission. */
static struct perf_event_attr attributes_for(const papillon_term_t *term, bool waits_for_exec)
{
    struct perf_event_attr attributes = event_terms_attributes(term);
    attributes.exclude_kernel |= event_terms_is_clock(term);
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit_stat = true;
    attributes.disabled = attributes.enable_on_exec = waits_for_exec;
    return attributes;
}

static void note_report(void *is_reported, const struct perf_event_header *record,
                        const struct record_stamp *stamp)
{
    (void)stamp;
    *(bool *)is_reported |= record->type == PERF_RECORD_READ;
}

/* Without an event that is not inherited, the kernel would swap a thread's events with its child's,
 * and that child would then end without a report. */
static int open_anchor(const papillon_term_t *term, int tid)
{
    struct perf_event_attr attributes = attributes_for(term, false);
    attributes.inherit = attributes.inherit_stat = false;
    attributes.disabled = true;
    return event_terms_open(&attributes, tid, -1, -1);
}

bool perf_counts_are_reported(void)
{
    static bool is_known, is_reported;
    if (is_known)
        return is_reported;
    const papillon_term_t clock = {
        .type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_TASK_CLOCK}, .domain = PAPI_DOM_USER};
    const struct perf_event_attr attributes = attributes_for(&clock, false);
    struct perf_rings rings = {0};
    int descriptor = event_terms_open(&attributes, 0, sched_getcpu(), -1);
    if (descriptor >= 0 && perf_rings_add(&rings, descriptor, (size_t)getpagesize(), false) >= 0) {
        perf_rings_keep(&rings, open_anchor(&clock, 0));
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        if (child > 0)
            waitpid(child, NULL, 0);
        perf_rings_drain(&rings, note_report, &is_reported);
    }
    perf_rings_close(&rings);
    is_known = true;
    return is_reported;
}

struct opening {
    struct perf_counts *counts;
    struct perf_rings *rings;
    size_t ring_size;
    int ring_of[MOST_TERMS]; /* on this processor; -1 until there is one */
};

static bool uses_pmu(const struct event_terms *event)
{
    for (int i = 0; i < event->count; i++)
        if (needs_pmu(&event->terms[i]))
            return true;
    return false;
}

/* Returns the event's id, or 0. */
static uint64_t give_ring(struct opening *opening, int term, int descriptor)
{
    int *ring = &opening->ring_of[term];
    uint64_t id = 0;
    if (!perf_counts_are_reported()) {
        perf_rings_keep(opening->rings, descriptor);
        return ioctl(descriptor, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
    }
    if (*ring >= 0)
        return perf_rings_join(opening->rings, *ring, descriptor);
    if ((*ring = perf_rings_add(opening->rings, descriptor, opening->ring_size, true)) >= 0)
        ioctl(descriptor, PERF_EVENT_IOC_ID, &id);
    return id;
}

static int open_on_processor(struct opening *opening, const struct task *root, int cpu)
{
    const struct event_terms *event = opening->counts->event;
    for (int i = 0, leader = -1; i < event->count; i++) {
        struct perf_event_attr attributes =
            attributes_for(&event->terms[i], opening->counts->waits_for_exec);
        attributes.watermark = true;
        attributes.wakeup_watermark = (uint32_t)getpagesize() / 2;
        int descriptor = event_terms_open_in_group(event, i, &attributes, root->tid, cpu, &leader);
        if (descriptor < 0 && (errno == ESRCH || event_terms_is_for_some_cores(event, i)))
            continue;
        uint64_t id = descriptor < 0 ? 0 : give_ring(opening, i, descriptor);
        if (!id)
            return errno;
        *MAP_ITEM(opening->counts->counters, id, id) =
            (struct root_counter){id, root->id, i, .descriptor = descriptor};
    }
    return 0;
}

static struct task_readings *item_of(struct perf_counts *counts, const struct task *task)
{
    return TASK_ITEM(counts->tasks, counts->task_count, task);
}

static struct perf_reading *readings_of(struct perf_counts *counts, const struct task *task)
{
    struct task_readings *readings = item_of(counts, task);
    if (!readings->terms)
        readings->terms = tool_allocate((size_t)counts->event->count, sizeof *readings->terms);
    return readings->terms;
}

static void close_own(const struct perf_counts *counts, struct task_readings *readings)
{
    for (int i = 0; readings->own && i < counts->event->count; i++)
        if (readings->own[i] >= 0)
            close(readings->own[i]);
    free(readings->own);
    readings->own = NULL;
}

static bool open_own(struct perf_counts *counts, const struct task *task, bool waits_for_exec)
{
    const struct event_terms *event = counts->event;
    int *own = item_of(counts, task)->own = tool_allocate((size_t)event->count, sizeof *own);
    bool is_open = true;
    for (int i = 0, leader = -1; i < event->count; i++) {
        struct perf_event_attr attributes = attributes_for(&event->terms[i], waits_for_exec);
        attributes.inherit = attributes.inherit_stat = false;
        own[i] = event_terms_open_in_group(event, i, &attributes, task->tid, -1, &leader);
        is_open &= own[i] >= 0;
    }
    if (!is_open)
        close_own(counts, item_of(counts, task));
    return is_open;
}

/* The PMU has little room to count a root twice. */
static void prepare_root(struct perf_counts *counts, struct perf_rings *rings,
                         const struct task *root)
{
    if (!uses_pmu(counts->event) || (counts->counts_late && !perf_counts_are_reported()))
        open_own(counts, root, counts->waits_for_exec);
    else
        perf_rings_keep(rings, open_anchor(counts->event->terms, root->tid));
}

int perf_counts_open(struct perf_counts *counts, struct perf_rings *rings,
                     const struct perf_tasks *watch, const struct tasks *tasks)
{
    struct opening opening = {counts, rings, .ring_size = LARGEST_RING};
    while (opening.ring_size * watch->processor_count > BYTES_OF_RINGS &&
           opening.ring_size > (size_t)getpagesize())
        opening.ring_size /= 2;
    for (size_t i = 0; i < tasks->living_count; i++)
        prepare_root(counts, rings, tasks->living[i]);
    int error = 0;
    for (size_t i = 0; !error && i < watch->processor_count; i++) {
        memset(opening.ring_of, -1, sizeof opening.ring_of);
        for (size_t j = 0; !error && j < tasks->living_count; j++)
            error = open_on_processor(&opening, tasks->living[j], watch->processors[i].cpu);
    }
    if (error || !counts->counters.count) {
        perf_counts_free(counts);
        return error ? error : ENOENT;
    }
    return 0;
}

static void add_reading(struct perf_reading *sum, struct perf_reading reading)
{
    sum->value += reading.value;
    sum->enabled_ns += reading.enabled_ns;
    sum->running_ns += reading.running_ns;
}

/* The events of all processors are enabled for as long as the thread runs, but that of one on which
 * it has not run lately may not know it. */
static void add_processor(struct perf_reading *sum, struct perf_reading reading)
{
    uint64_t enabled_ns =
        sum->enabled_ns > reading.enabled_ns ? sum->enabled_ns : reading.enabled_ns;
    add_reading(sum, reading);
    sum->enabled_ns = enabled_ns;
}

static struct perf_reading read_now(int descriptor)
{
    struct perf_reading reading;
    return read(descriptor, &reading, sizeof reading) == sizeof reading ? reading
                                                                        : (struct perf_reading){0};
}

static void read_own(struct perf_counts *counts, const struct task *task)
{
    for (int i = 0; item_of(counts, task)->own && i < counts->event->count; i++)
        add_reading(&readings_of(counts, task)[i], read_now(item_of(counts, task)->own[i]));
    close_own(counts, item_of(counts, task));
}

static uint64_t excess(long long whole, uint64_t part)
{
    return whole > 0 && (uint64_t)whole > part ? (uint64_t)whole - part : 0;
}

/* /proc knows what the thread had done by then, or at least how long it had run. */
static void count_late(struct perf_counts *counts, const struct task *task)
{
    struct thread_state state;
    if (!open_own(counts, task, false))
        return;
    if (!procfs_state(task->process->pid, task->tid, &state)) {
        close_own(counts, item_of(counts, task));
        return;
    }
    state.usage[USAGE_SWITCHES] = procfs_switches(task->process->pid, task->tid);
    for (int i = 0; i < counts->event->count; i++) {
        enum usage_kind kind = event_terms_usage_kind(&counts->event->terms[i]);
        struct perf_reading own = read_now(item_of(counts, task)->own[i]);
        readings_of(counts, task)[i] = (struct perf_reading){
            .value = kind == USAGE_KINDS ? 0 : excess(state.usage[kind], own.value),
            .enabled_ns = excess(state.usage[USAGE_TIME], own.enabled_ns)};
    }
}

void perf_counts_take(struct perf_counts *counts, struct tasks *tasks,
                      const struct perf_event_header *record, const struct record_stamp *stamp)
{
    if (!counts->counters.count)
        return;
    if (record->type == PERF_RECORD_FORK && counts->counts_late && !perf_counts_are_reported())
        count_late(counts, tasks->all[tasks->count - 1]);
    if (record->type == PERF_RECORD_EXIT && !perf_counts_are_reported())
        read_own(counts, perf_tasks_owner(tasks, stamp));
    if (record->type != PERF_RECORD_READ || !MAP_HAS(counts->counters, id, stamp->id))
        return;
    struct root_counter *counter = MAP_ITEM(counts->counters, id, stamp->id);
    struct perf_reading reading = ((const struct read_record *)record)->reading;
    add_processor(&readings_of(counts, perf_tasks_owner(tasks, stamp))[counter->term], reading);
    add_reading(&counter->ended, reading);
}

/* A root with no events of its own has the count that its descendants leave. */
static void subtract_descendants(struct perf_counts *counts, const struct tasks *tasks)
{
    bool *is_passed_over = tool_allocate(tasks->count, sizeof *is_passed_over);
    for (size_t i = 0; i < tasks->count; i++) {
        bool is_known = item_of(counts, tasks->all[i])->terms;
        is_passed_over[tasks->all[i]->root] |= tasks->all[i]->root == i ? is_known : !is_known;
    }
    for (size_t i = 0; i < counts->counters.count; i++) {
        const struct root_counter *counter = &counts->counters.items[i];
        if (is_passed_over[counter->root])
            continue;
        struct perf_reading own = read_now(counter->descriptor), ended = counter->ended;
        own.value -= ended.value;
        own.running_ns -= ended.running_ns;
        own.enabled_ns -= ended.enabled_ns < own.enabled_ns ? ended.enabled_ns : own.enabled_ns;
        add_processor(&readings_of(counts, tasks->all[counter->root])[counter->term], own);
    }
    free(is_passed_over);
}

void perf_counts_finish(struct perf_counts *counts, const struct tasks *tasks)
{
    if (!counts->counters.count)
        return;
    for (size_t i = 0; i < tasks->count; i++)
        read_own(counts, tasks->all[i]);
    subtract_descendants(counts, tasks);
    struct task_count total = perf_counts_total(counts);
    counts->is_multiplexed = !total.is_known || total.flags;
}

/* A term is off its PMU while others have their turn, and also while the thread is on another kind
 * of core. Only the first calls for scaling. */
static double share_counted(const struct event_terms *event, const struct perf_reading *readings,
                            int term)
{
    const papillon_term_t *terms = event->terms;
    uint64_t running_ns = readings[term].running_ns;
    for (int i = 0; i < event->count; i++)
        if (terms[i].summand == terms[term].summand && terms[i].pmu != terms[term].pmu &&
            (i == 0 || !event_terms_are_grouped(&terms[i - 1], &terms[i])))
            running_ns += readings[i].running_ns;
    return needs_pmu(&terms[term]) &&
                   readings[term].enabled_ns > running_ns + (running_ns ? SLACK_NS : 0)
               ? (double)running_ns / (double)readings[term].enabled_ns
               : 1;
}

static struct task_count add_up(const struct event_terms *event,
                                const struct perf_reading *readings, bool may_scale)
{
    struct task_count count = {.is_known = true};
    long double value = 0;
    for (int i = 0; i < event->count; i++) {
        double share = may_scale ? share_counted(event, readings, i) : 1;
        if (share == 0)
            return (struct task_count){0};
        if (share > 0.999)
            share = 1;
        else
            count.flags |= PAPILLON_SCALED;
        value += (long double)readings[i].value * event->terms[i].weight / share;
    }
    count.value = llroundl(value);
    return count;
}

/* Threads that swap their events at a switch get the counts right, but not always the times. So
 * only the total tells whether there is anything to scale. */
struct task_count perf_counts_of(const struct perf_counts *counts, const struct task *task)
{
    return task->id < counts->task_count && counts->tasks[task->id].terms &&
                   !counts->tasks[task->id].own
               ? add_up(counts->event, counts->tasks[task->id].terms,
                        counts->is_multiplexed || !perf_counts_are_reported())
               : (struct task_count){0};
}

struct root_sum {
    struct {
        size_t root, term;
    } key;
    struct perf_reading reading;
};

struct task_count perf_counts_total(const struct perf_counts *counts)
{
    struct perf_reading readings[MOST_TERMS] = {0};
    MAP_OF(struct root_sum) sums = {0};
    for (size_t i = 0; i < counts->counters.count; i++) {
        const struct root_counter *counter = &counts->counters.items[i];
        add_processor(&MAP_ITEM(sums, key, counter->root, (size_t)counter->term)->reading,
                      read_now(counter->descriptor));
    }
    for (size_t i = 0; i < sums.count; i++)
        add_reading(&readings[sums.items[i].key.term], sums.items[i].reading);
    MAP_FREE(sums);
    return add_up(counts->event, readings, true);
}

void perf_counts_free(struct perf_counts *counts)
{
    for (size_t i = 0; i < counts->task_count; i++) {
        close_own(counts, &counts->tasks[i]);
        free(counts->tasks[i].terms);
    }
    free(counts->tasks);
    MAP_FREE(counts->counters);
    *counts = (struct perf_counts){0};
}
