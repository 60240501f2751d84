#include "runtime/sampling.h"

#include <fcntl.h>
#include <string.h>

#include "engine/reading.h"
#include "engine/replay/sampling.h"
#include "engine/system.h"
#include "runtime/machine.h"
#include "runtime/own_memory.h"
#include "util/maps.h"

/* A thread waits for room only as long as the reader shows signs of life. */
enum { PAUSE_NS = 200000, MOST_PAUSES = 2500 };

/* Of a stack that is not the thread's first, whose end is unknown. */
enum { USUAL_STACK = 16 << 10, LARGEST_STACK = 1 << 30 };

/* Where time is sampled, the clock is looked at after so many instructions. */
enum { INSTRUCTIONS_BETWEEN_LOOKS = 20011 };

_Static_assert(sizeof(struct sample_entry) + MOST_SAMPLED_STACK <= SAMPLE_PAGE_BYTES,
               "the largest entry fits a page");

static struct sample_buffer *buffer;
static _Atomic bool are_mappings_told;
static bool has_joined_late; /* the process was running, so where its stacks end is unknown */

void sampling_add_to_session(struct thread *thread)
{
    struct sampling *sampling = &thread->sampling;
    if (!process.order.period)
        return;
    sampling->sampler.counters =
        process.order.sampled ? process.order.sampled : ENGINE_BIT(ENGINE_INSTRUCTIONS);
    sampling->sampler.threshold =
        process.order.sampled ? process.order.period : INSTRUCTIONS_BETWEEN_LOOKS;
    thread->session.counters |= sampling->sampler.counters;
    sampling->samplers[0] = &sampling->sampler;
    thread->session.samplers = sampling->samplers;
    thread->session.sampler_count = 1;
}

static void map_buffer(void)
{
    own_memory_set_limits(ROOM_MOST);
    if ((buffer = shared_map_samples(&process.shared)))
        own_memory_add(buffer, sizeof *buffer);
    else
        process_note_gap("found no memory for its samples");
    own_memory_set_limits(ROOM_NEEDED);
}

/* Each thread takes its first sample at a different fraction of the period, so that short threads
 * get their fair share. */
void sampling_begin_thread(struct engine *engine)
{
    const uint32_t golden_fraction = 0x9e3779b9;
    struct sampling *sampling = &thread_of(engine)->sampling;
    if (!process.order.period)
        return;
    if (!buffer)
        map_buffer();
    uint32_t phase = buffer ? ++buffer->threads * golden_fraction : 0;
    int64_t first = 1 + (int64_t)((uint64_t)process.order.period * phase >> 32);
    sampling->sampler.sample_count = 0;
    sampling->look_ns = 0;
    samplers_rebase(&engine->replay.samplers);
    sampling_cancel_budget(&engine->replay);
    if (process.order.sampled)
        sampling->sampler.remaining = first;
    else
        sampling->due_ns = system_thread_ns() + first;
    if (has_joined_late || system_process_id() == system_thread_id())
        sampling_note_mapping();
}

void sampling_forget(void)
{
    buffer = NULL;
    has_joined_late = true;
}

void sampling_note_mapping(void)
{
    are_mappings_told = false;
}

static void *begin_entry(struct sampling *sampling, enum entry_kind kind, size_t size)
{
    uint32_t readings = buffer->readings;
    struct entry_header *header;
    for (int pauses = 0; !(header = sample_buffer_begin(buffer, size, &sampling->page)); pauses++) {
        if (pauses == MOST_PAUSES && buffer->readings == readings)
            buffer->stalled = readings + 1;
        if (pauses == MOST_PAUSES || buffer->stalled == buffer->readings + 1 ||
            !process_is_counted())
            return NULL;
        system_pause(PAUSE_NS);
    }
    header->kind = kind;
    header->pid = sampling->pid;
    header->tid = sampling->tid;
    header->is_foreign = process.shared.is_foreign;
    return header;
}

static bool tell_mapping(char *line, void *context)
{
    struct sampling *sampling = context;
    struct maps_entry found;
    if (!maps_parse(line, &found) || !found.is_executable)
        return true;
    size_t length = strlen(found.path);
    size_t size = sizeof(struct mapping_entry) + (length / sizeof(uint64_t) + 1) * sizeof(uint64_t);
    struct mapping_entry *entry = begin_entry(sampling, ENTRY_MAPPING, size);
    if (!entry) {
        sampling_note_mapping();
        return false;
    }
    entry->start = found.start;
    entry->end = found.end;
    entry->offset = found.offset;
    entry->inode = found.inode;
    memcpy(entry->path, found.path, length + 1);
    sample_buffer_commit(buffer, size, sampling->page);
    return true;
}

static size_t stack_size(const struct sampling *sampling, uintptr_t pointer)
{
    size_t wanted = sampling->stack_end - pointer <= LARGEST_STACK ? sampling->stack_end - pointer
                                                                   : USUAL_STACK,
           size = 0;
    wanted = wanted < MOST_SAMPLED_STACK ? wanted : MOST_SAMPLED_STACK;
    while (size < wanted && reading_can_read((const void *)(pointer + size), 1))
        size += SMALLEST_PAGE - (pointer + size) % SMALLEST_PAGE;
    return (size < wanted ? size : wanted) & -sizeof(uint64_t);
}

static void write_sample(struct engine *engine, struct engine_sample sample)
{
    struct sampling *sampling = &thread_of(engine)->sampling;
    uintptr_t stack = machine_stack_pointer(engine->cpu);
    size_t copied = stack_size(sampling, stack), size = sizeof(struct sample_entry) + copied;
    const struct thread_record *record = thread_of(engine)->record;
    sampling->pid = record ? record->pid : system_process_id();
    sampling->tid = record ? record->tid : system_thread_id();
    if (!atomic_exchange(&are_mappings_told, true))
        reading_each_line(AT_FDCWD, "/proc/thread-self/maps", tell_mapping, sampling);
    struct sample_entry *entry = begin_entry(sampling, ENTRY_SAMPLE, size);
    if (!entry) {
        buffer->lost += process_is_counted(); /* or else it came after the end */
        return;
    }
    machine_read_registers(engine->cpu, entry->registers);
    entry->sample = sample;
    memcpy(entry->stack, (const void *)stack, copied);
    sample_buffer_commit(buffer, size, sampling->page);
}

/* The thread's clock takes a system call, and cannot have gained more than the wall clock. */
static uint64_t take_periods_of_time(struct sampling *sampling)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < sampling->look_ns)
        return 0;
    int64_t own_ns = system_thread_ns();
    int64_t periods =
        own_ns < sampling->due_ns ? 0 : 1 + (own_ns - sampling->due_ns) / process.order.period;
    sampling->due_ns += periods * process.order.period;
    sampling->look_ns = now_ns + sampling->due_ns - own_ns;
    return (uint64_t)periods;
}

/* Time goes to the system call that has just been made, if there is one. The child of a vfork has a
 * clock of its own. */
static void tick(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    struct engine_sampler *sampler = &thread->sampling.sampler;
    uint64_t periods = thread->task.is_borrower ? 0 : take_periods_of_time(&thread->sampling);
    struct engine_sample sample = {.pc = engine->cpu->next_pc};
    samplers_take(sampler, &sample, 1);
    sampler->sample_count = 0;
    sample.thresholds = periods;
    if (periods)
        samplers_queue(sampler, sample);
}

void sampling_hand_over(struct engine *engine)
{
    struct sampling *sampling = &thread_of(engine)->sampling;
    if (!buffer || !engine->sessions.first)
        return;
    if (!sampling->stack_end && !has_joined_late)
        sampling->stack_end = machine_stack_pointer(engine->cpu) + 4 * sizeof(uint64_t);
    if (!process.order.sampled)
        tick(engine);
    for (struct engine_sample sample; samplers_take(&sampling->sampler, &sample, 1);)
        write_sample(engine, sample);
}

/* The thread then comes back as soon as the call is over. */
void sampling_note_call(struct engine *engine)
{
    if (!buffer || !engine->sessions.first || process.order.sampled)
        return;
    samplers_queue(&thread_of(engine)->sampling.sampler,
                   (struct engine_sample){.pc = engine->cpu->next_pc});
    sampling_cancel_budget(&engine->replay);
}
