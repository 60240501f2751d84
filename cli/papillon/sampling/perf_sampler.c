#include "papillon/sampling/perf_sampler.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>

#include "papillon/results/origin.h"
#include "papillon/sampling/registers.h"

/* A sample takes room for the whole of its copy of the stack. The copy is as large as leaves the
 * reader this long to empty the ring. */
enum { LEAST_COPY = 4096, LARGEST_COPY = 32768, LEEWAY_NS = 200000000, FINE_LEEWAY_NS = 120000000 };
enum { USUAL_RING = 2 << 20, LARGEST_RING = 16 << 20 };

enum {
    FINENESS = 7,
    LEAST_FINE_INTERVAL_NS = 100000,
    YOUNG_PERIODS = 6, /* a thread that ends with fewer is young */
    WINDOW_NS = 40000000,
};

/* What follows a sample's stamp, and for a clock its period. */
struct sampled_state {
    uint64_t abi; /* the rest is there only with one */
    uint64_t registers[CFI_REGISTERS];
    uint64_t room;
    unsigned char stack[]; /* and after that room, how much of it is filled */
};

struct perf_tasks_request perf_sampler_rings(const struct perf_sampler *sampler)
{
    size_t size = USUAL_RING;
    while (size < LARGEST_RING && (long long)(size / LEAST_COPY) * sampler->interval_ns < LEEWAY_NS)
        size *= 2;
    return (struct perf_tasks_request){size, .watermark = 1, .wants_mappings = true};
}

static uint32_t copy_size(size_t ring_size, long long interval_ns, long long leeway_ns)
{
    double size = (double)ring_size * (double)interval_ns / (double)leeway_ns;
    size_t most = ring_size / 4 < LARGEST_COPY ? ring_size / 4 : LARGEST_COPY;
    return (uint32_t)fmin(fmax(size, LEAST_COPY), (double)most) / sizeof(uint64_t) *
           sizeof(uint64_t);
}

static struct perf_event_attr attributes_for(const struct perf_sampler *sampler,
                                             const papillon_term_t *term, bool is_fine)
{
    struct perf_event_attr attributes = event_terms_attributes(term);
    bool is_running = sampler->family->request.is_running;
    long long fineness = is_fine ? FINENESS : 1;
    attributes.exclude_kernel |= sampler->misses_kernel;
    if (term->weight)
        attributes.sample_period = (uint64_t)fmax(
            1, round((double)sampler->period / fabs(term->weight) / (double)fineness));
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if (event_terms_is_clock(term))
        attributes.sample_type |= PERF_SAMPLE_PERIOD;
    attributes.sample_regs_user = registers_perf_mask();
    attributes.sample_stack_user =
        copy_size(sampler->family->watch.ring_size, sampler->interval_ns / fineness,
                  is_fine ? FINE_LEEWAY_NS : LEEWAY_NS);
    attributes.disabled = is_fine != sampler->is_fine || !is_running;
    attributes.enable_on_exec = is_fine == sampler->is_fine && !is_running;
    return attributes;
}

static int open_on_processor(struct perf_sampler *sampler, int tid,
                             struct watched_processor processor, bool is_fine)
{
    const struct event_terms *event = sampler->family->request.events;
    for (int i = 0, leader = -1; i < event->count; i++) {
        const papillon_term_t *term = &event->terms[i];
        struct perf_event_attr attributes = attributes_for(sampler, term, is_fine);
        int descriptor =
            event_terms_open_in_group(event, i, &attributes, tid, processor.cpu, &leader);
        if (descriptor < 0 && (errno == ESRCH || event_terms_is_for_some_cores(event, i)))
            continue;
        uint64_t id = descriptor < 0
                          ? 0
                          : perf_rings_join(&sampler->family->rings, processor.ring, descriptor);
        if (!id)
            return errno;
        double periods = term->weight * (double)attributes.sample_period / (double)sampler->period;
        *MAP_ITEM(sampler->events, id, id) = (struct sampling_event){
            id, descriptor, is_fine, event_terms_is_clock(term), attributes.sample_period, periods};
        sampler->stream->is_polled |= periods < 0;
    }
    return 0;
}

static int open_set(struct perf_sampler *sampler, bool is_fine)
{
    const struct family *family = sampler->family;
    int error = 0;
    for (size_t i = 0; !error && i < family->tasks.living_count; i++)
        for (size_t j = 0; !error && j < family->watch.processor_count; j++)
            error = open_on_processor(sampler, family->tasks.living[i]->tid,
                                      family->watch.processors[j], is_fine);
    return error;
}

/* The command starts as a young thread. */
int perf_sampler_open(void *context)
{
    struct perf_sampler *sampler = context;
    const struct event_terms *event = sampler->family->request.events;
    MAP_FREE(sampler->events);
    sampler->has_fine_events =
        sampler->interval_ns / FINENESS >= LEAST_FINE_INTERVAL_NS && sampler->period >= FINENESS;
    sampler->is_fine = sampler->has_fine_events && !sampler->family->request.is_running;
    sampler->window_end_ns = WINDOW_NS;
    sampler->stretch = 1;
    sampler->refusal = open_set(sampler, false);
    if (sampler->refusal == EACCES && !sampler->misses_kernel && !sampler->events.count &&
        event_terms_are_clock(event)) {
        sampler->misses_kernel = true;
        sampler->refusal = open_set(sampler, false);
    }
    if (!sampler->refusal && sampler->has_fine_events)
        sampler->refusal = open_set(sampler, true);
    return sampler->refusal && sampler->events.count ? sampler->refusal : 0;
}

static void add_sample(struct perf_sampler *sampler, struct task *task,
                       const struct sampled_state *sample, bool is_in_kernel, long long periods)
{
    struct address_space *space = &task->process->space;
    struct thread_context context = {.tid = task->tid, .stack = sample->stack};
    registers_from_perf(sample->registers, context.registers);
    if (sample->room)
        memcpy(&context.stack_size, sample->stack + sample->room, sizeof context.stack_size);
    bool is_mapped = address_space_find(space, context.registers[CFI_PC]);
    /* In an exec, the kernel has already put away the memory that made the call. */
    if (is_in_kernel && !is_mapped) {
        sample_stream_add_unplaced(sampler->stream, task, STACK_IN_KERNEL, periods);
        return;
    }
    if (!is_mapped)
        address_space_read(space, task->tid);
    sample_stream_add(sampler->stream, task, sample_stream_unwind(sampler->stream, task, &context),
                      periods);
}

/* A sample stands for the half interval on each side of it, so a thread's first has its start too.
 * A root's events are the ones that are changed, and report the period that they began with. */
static double share_of(struct perf_sampler *sampler, const struct task *task,
                       const struct sampling_event *event, const uint64_t *period)
{
    if (!event->is_fine)
        return event->periods;
    double share = event->periods;
    if (period)
        share *=
            task->id == task->root ? sampler->stretch : (double)*period / (double)event->period;
    return perf_sampler_taken(sampler, task) == 0 ? 1.5 * share : share;
}

void perf_sampler_take(void *context, const struct perf_event_header *record,
                       const struct record_stamp *stamp)
{
    struct perf_sampler *sampler = context;
    if (record->type == PERF_RECORD_EXIT)
        *ARRAY_ADD(sampler->ended, sampler->ended_count) =
            perf_tasks_owner(&sampler->family->tasks, stamp)->id;
    if (record->type != PERF_RECORD_SAMPLE || !MAP_HAS(sampler->events, id, stamp->id))
        return;
    struct task *task = perf_tasks_owner(&sampler->family->tasks, stamp);
    const struct sampling_event *event = MAP_ITEM(sampler->events, id, stamp->id);
    const uint64_t *rest = (const uint64_t *)((const struct record_stamp *)(record + 1) + 1);
    const struct sampled_state *sample = (const void *)(rest + event->is_clock);
    double share = share_of(sampler, task, event, event->is_clock ? rest : NULL);
    long long periods = sample_stream_advance(sampler->stream, task, share);
    if ((*TASK_ITEM(sampler->taken, sampler->taken_count, task) += share) >= YOUNG_PERIODS)
        sampler->other_periods += share;
    if (sample->abi == PERF_SAMPLE_REGS_ABI_32)
        task->process->obstacle = OBSTACLE_32_BIT;
    if (periods && sample->abi == PERF_SAMPLE_REGS_ABI_64)
        add_sample(sampler, task, sample,
                   (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
                   periods);
    else if (periods)
        sample_stream_add_unplaced(sampler->stream, task,
                                   sample->abi ? STACK_BROKEN : STACK_IN_KERNEL, periods);
}

bool perf_sampler_can_wait(const struct perf_sampler *sampler, long long wait_ns)
{
    const struct event_terms *event = sampler->family->request.events;
    if (!event_terms_are_clock(event) || sampler->family->refusal)
        return false;
    size_t size = attributes_for(sampler, event->terms, sampler->is_fine).sample_stack_user +
                  sizeof(struct sampled_state);
    return (long long)(sampler->family->watch.ring_size / size) * sampler->interval_ns /
               (sampler->is_fine ? FINENESS : 1) >
           wait_ns;
}

static void switch_sets(struct perf_sampler *sampler)
{
    sampler->is_fine = !sampler->is_fine;
    for (size_t i = 0; i < sampler->events.count; i++)
        if (sampler->events.items[i].is_fine != sampler->is_fine)
            ioctl(sampler->events.items[i].descriptor, PERF_EVENT_IOC_DISABLE, 0);
    for (size_t i = 0; i < sampler->events.count; i++)
        if (sampler->events.items[i].is_fine == sampler->is_fine)
            ioctl(sampler->events.items[i].descriptor, PERF_EVENT_IOC_ENABLE, 0);
}

/* New threads inherit the latest period. With a fixed one, threads that are alike would all be
 * sampled at the same points. It is shorter still for threads that would end before it has passed.
 */
static void vary_fine_period(struct perf_sampler *sampler)
{
    double life = sampler->young_count > 1
                      ? FINENESS * sampler->young_periods / sampler->young_count
                      : INFINITY;
    sampler->turn = fmod(sampler->turn + 0.618034, 1);
    sampler->stretch = (0.75 + sampler->turn / 2) * fmin(fmax(life / 2, 0.5), 1);
    for (size_t i = 0; i < sampler->events.count; i++) {
        const struct sampling_event *event = &sampler->events.items[i];
        uint64_t period = (uint64_t)((double)event->period * sampler->stretch);
        if (event->is_fine && event->is_clock)
            ioctl(event->descriptor, PERF_EVENT_IOC_PERIOD, &period);
    }
}

double perf_sampler_taken(struct perf_sampler *sampler, const struct task *task)
{
    return *TASK_ITEM(sampler->taken, sampler->taken_count, task);
}

/* Where it is not counted, a thread with no sample has about half an interval. */
static double periods_of(struct perf_sampler *sampler, const struct task *task)
{
    struct task_count count = family_count(sampler->family, task, 0);
    double counted = (double)count.value / (double)sampler->period;
    return count.is_known && !(count.flags & ORIGIN_INCOMPLETE)
               ? counted
               : fmax(counted, fmax(perf_sampler_taken(sampler, task),
                                    0.5 / (sampler->is_fine ? FINENESS : 1)));
}

/* Earlier windows count for less and less. Where no thread has grown old, nothing changes. */
void perf_sampler_adapt(struct perf_sampler *sampler, long long elapsed_ns)
{
    if (sampler->refusal || elapsed_ns < sampler->window_end_ns)
        return;
    for (size_t i = 0; i < sampler->ended_count; i++) {
        const struct task *task = sampler->family->tasks.all[sampler->ended[i]];
        double periods = periods_of(sampler, task);
        sampler->young_periods += periods < YOUNG_PERIODS ? periods : 0;
        sampler->young_count += periods < YOUNG_PERIODS;
        sampler->missed_periods += periods - perf_sampler_taken(sampler, task);
    }
    if (sampler->has_fine_events &&
        (sampler->is_fine ? sampler->other_periods > 8 * sampler->young_periods
                          : sampler->other_periods < 4 * sampler->young_periods))
        switch_sets(sampler);
    if (sampler->is_fine)
        vary_fine_period(sampler);
    sampler->young_periods /= 2;
    sampler->young_count /= 2;
    sampler->other_periods /= 2;
    sampler->missed_periods *= 0.9;
    sampler->ended_count = 0;
    sampler->window_end_ns = elapsed_ns + WINDOW_NS;
}

bool perf_sampler_misses_young(const struct perf_sampler *sampler)
{
    return sampler->missed_periods > 1 + sampler->other_periods / 4;
}

void perf_sampler_free(struct perf_sampler *sampler)
{
    free(sampler->taken);
    MAP_FREE(sampler->events);
    free(sampler->ended);
}
