#include "papillon/sampling/runtime_sampler.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "sources/software/plan.h"

enum {
    BUSY_STEP_NS = 2000000,
    IDLE_STEP_NS = 10000000,
    SWEEP_NS = 200000000, /* between looks for threads that were killed */
    RECORD_PATIENCE_NS = 500000000,
};

#define FOR_EVER LLONG_MAX

const char *runtime_sampler_open(struct runtime_sampler *sampler, struct sample_stream *stream,
                                 const struct order *order, double per_ns, int pid)
{
    sampler->order = *order;
    sampler->order.lists_threads = true;
    sampler->per_ns = per_ns;
    sampler->stream = stream;
    const char *why = pid ? engine_run_attach(&sampler->run, &sampler->order, pid)
                          : engine_run_create(&sampler->run, &sampler->order);
    if (why)
        return why;
    sampler->reader.buffer = shared_samples(&sampler->run.shared);
    sampler->tenants = tool_allocate(sampler->run.shared.key.slots, sizeof *sampler->tenants);
    return NULL;
}

static struct counted_task *counted_of(struct runtime_sampler *sampler, const struct task *task)
{
    return TASK_ITEM(sampler->counted, sampler->counted_count, task);
}

static struct task *find_task(struct runtime_sampler *sampler, int pid, int tid)
{
    struct task *task = tasks_find(&sampler->tasks, tid);
    return task && !task->has_ended && task->process->pid == pid
               ? task
               : tasks_fork(&sampler->tasks, NULL, pid, tid);
}

/* ---- Threads and their counts ---- */

static void end_tenancy(struct runtime_sampler *sampler, size_t slot, const struct totals *end)
{
    const struct slot_tenant *tenant = &sampler->tenants[slot];
    if (tenant->task)
        counted_of(sampler, tenant->task)->count +=
            plan_gain(sampler->order.sampled, end->of, tenant->since->of);
}

static void take_name(struct runtime_sampler *sampler, struct task *task)
{
    char name[THREAD_NAME_SIZE + 1] = "";
    const struct thread_record *record = counted_of(sampler, task)->record;
    if (record)
        tasks_name(task, memcpy(name, record->name, THREAD_NAME_SIZE));
}

/* A thread that runs a new program has a further record, and its first has not ended. */
static void take_record(struct runtime_sampler *sampler, const struct thread_record *record)
{
    size_t slot = (size_t)record->slot;
    if (slot >= sampler->run.shared.key.slots)
        return;
    struct task *task = find_task(sampler, record->pid, record->tid);
    const struct thread_record *earlier = counted_of(sampler, task)->record;
    if (earlier && earlier->has_ended) {
        take_name(sampler, task);
        task = tasks_fork(&sampler->tasks, NULL, task->process->pid, task->tid);
    }
    counted_of(sampler, task)->record = record;
    task->process->is_foreign |= record->is_foreign;
    take_name(sampler, task);
    end_tenancy(sampler, slot, &record->at_start);
    sampler->tenants[slot] = (struct slot_tenant){task, &record->at_start};
}

/* A thread may be killed before it has written the record that it has taken. */
static void take_records(struct runtime_sampler *sampler, long long elapsed_ns)
{
    const struct shared *shared = &sampler->run.shared;
    for (; sampler->records_read < shared_records_used(shared); sampler->records_read++) {
        const struct thread_record *record = shared_record(shared, sampler->records_read);
        if (record->is_written)
            take_record(sampler, record);
        else if (elapsed_ns - sampler->record_awaited_ns < RECORD_PATIENCE_NS)
            return;
        sampler->record_awaited_ns = elapsed_ns == FOR_EVER ? 0 : elapsed_ns;
    }
    sampler->record_awaited_ns = elapsed_ns;
}

static bool has_ended(struct runtime_sampler *sampler, const struct task *task, bool sweeps)
{
    const struct thread_record *record = counted_of(sampler, task)->record;
    return (record && record->has_ended) || (sweeps && !task->process->is_foreign &&
                                             !procfs_is_alive(task->process->pid, task->tid));
}

/* ---- Entries ---- */

static void take_mapping(struct task *task, const struct mapping_entry *entry)
{
    size_t size = entry->header.size;
    if (size > sizeof *entry && memchr(entry->path, '\0', size - sizeof *entry) &&
        entry->start < entry->end)
        address_space_add(&task->process->space, entry->start, entry->end - entry->start,
                          entry->offset, entry->inode, entry->path);
}

/* The stack as it was one instruction earlier. */
static void step_back(struct stack *stack, struct frame frame, enum engine_step step)
{
    struct frame *frames = stack->frames;
    if (step == STEP_CALLED && stack->depth > 1) {
        memmove(frames, frames + 1, --stack->depth * sizeof *frames);
    } else if (step == STEP_RETURNED) {
        stack->end = stack->depth < MOST_FRAMES ? stack->end : STACK_TOO_DEEP;
        stack->depth += stack->depth < MOST_FRAMES;
        memmove(frames + 1, frames, (stack->depth - 1) * sizeof *frames);
    }
    frames[0] = frame;
}

static void take_sample(struct runtime_sampler *sampler, struct task *task,
                        const struct sample_entry *entry)
{
    size_t stack_size = entry->header.size - sizeof *entry;
    if (stack_size > MOST_SAMPLED_STACK || entry->sample.thresholds - 1 > UINT32_MAX)
        return;
    struct unwinder *unwinder = &sampler->stream->unwinder;
    struct thread_context context = {.tid = task->process->is_foreign ? 0 : task->tid,
                                     .stack = entry->stack,
                                     .stack_size = stack_size};
    memcpy(context.registers, entry->registers, sizeof context.registers);
    if (!address_space_find(&task->process->space, context.registers[CFI_PC]))
        address_space_read(&task->process->space, context.tid);
    struct stack *stack = &sampler->earlier;
    const struct stack *now = sample_stream_unwind(sampler->stream, task, &context);
    stack->depth = now->depth;
    stack->end = now->end;
    memcpy(stack->frames, now->frames, now->depth * sizeof *now->frames);
    if (entry->sample.step == STEP_RETURNED)
        stack->frames[0] = unwinder_frame(unwinder, context.registers[CFI_PC], true);
    step_back(stack, unwinder_frame(unwinder, entry->sample.pc, false), entry->sample.step);
    sample_stream_add(sampler->stream, task, stack, (long long)entry->sample.thresholds);
}

static void take_entry(void *context, const struct entry_header *entry)
{
    struct runtime_sampler *sampler = context;
    struct task *task = find_task(sampler, entry->pid, entry->tid);
    task->process->is_foreign |= entry->is_foreign != 0;
    if (entry->kind == ENTRY_MAPPING)
        take_mapping(task, (const void *)entry);
    else
        take_sample(sampler, task, (const void *)entry);
}

/* A thread that has ended before the buffer is read has left nothing more in it. */
long long runtime_sampler_step(struct runtime_sampler *sampler, long long elapsed_ns)
{
    struct tasks *tasks = &sampler->tasks;
    size_t *ended = NULL, count = 0;
    bool sweeps = elapsed_ns >= sampler->sweep_ns;
    take_records(sampler, elapsed_ns);
    for (size_t i = 0; i < tasks->living_count; i++)
        if (has_ended(sampler, tasks->living[i], sweeps))
            *ARRAY_ADD(ended, count) = tasks->living[i]->id;
    size_t bytes = buffer_reader_drain(&sampler->reader, take_entry, sampler);
    for (size_t i = 0; i < count; i++) {
        take_name(sampler, tasks->all[ended[i]]);
        tasks_exit(tasks, tasks->all[ended[i]]);
    }
    free(ended);
    sampler->stream->lost = (long long)(sampler->reader.buffer->lost & LLONG_MAX);
    if (elapsed_ns == FOR_EVER)
        return FOR_EVER;
    sampler->sweep_ns = sweeps ? elapsed_ns + SWEEP_NS : sampler->sweep_ns;
    return elapsed_ns + (bytes ? BUSY_STEP_NS : IDLE_STEP_NS);
}

struct task_count runtime_sampler_count(struct runtime_sampler *sampler, const struct task *task)
{
    long long count = counted_of(sampler, task)->count;
    if (sampler->order.sampled && !sampler->tenants)
        return (struct task_count){
            .is_known = true,
            .value = count ? count : sample_stream_periods(sampler->stream, task) > 0};
    double period = (double)sampler->order.period * (sampler->order.sampled ? 1 : sampler->per_ns);
    return (struct task_count){.value =
                                   sample_stream_periods(sampler->stream, task) * llround(period)};
}

long long runtime_sampler_settle(struct runtime_sampler *sampler, const struct rusage *usage,
                                 struct strings *problems)
{
    static const struct totals none;
    struct totals totals;
    if (!usage)
        engine_run_end(&sampler->run);
    runtime_sampler_step(sampler, FOR_EVER);
    for (size_t slot = 0; slot < shared_slots_used(&sampler->run.shared); slot++) {
        shared_read_slot(&sampler->run.shared, (int)slot, &totals);
        end_tenancy(sampler, slot, &totals);
    }
    free(sampler->tenants);
    sampler->tenants = NULL;
    engine_run_explain_gaps(&sampler->run, problems);
    if (usage)
        engine_run_explain_survivors(&sampler->run, problems);
    shared_read(&sampler->run.shared, &totals);
    if (plan_lacks_tiles(sampler->order.sampled, totals.of, none.of))
        strings_add(problems, PLAN_TILES_RAN);
    if (sampler->order.sampled || !usage)
        return 0;
    long long figures[USAGE_KINDS];
    event_terms_read_usage(usage, figures);
    long long rest = llround((double)figures[USAGE_TIME] * sampler->per_ns);
    for (size_t i = 0; i < sampler->tasks.count; i++)
        rest -= runtime_sampler_count(sampler, sampler->tasks.all[i]).value;
    return rest > 0 ? rest : 0;
}

void runtime_sampler_close(struct runtime_sampler *sampler)
{
    engine_run_destroy(&sampler->run);
    buffer_reader_free(&sampler->reader);
    tasks_free(&sampler->tasks);
    free(sampler->counted);
    procfs_close_files();
}
