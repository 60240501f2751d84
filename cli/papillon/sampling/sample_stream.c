#include "papillon/sampling/sample_stream.h"

#include <math.h>

/* Multiples of the golden ratio spread evenly, however many there are. */
double sample_stream_phase(const struct task *task)
{
    return fmod(0.5 + 0.6180339887498949 * (double)task->id, 1);
}

long long sample_stream_advance(struct sample_stream *stream, const struct task *task,
                                double periods)
{
    double *balance = &TASK_ITEM(stream->tasks, stream->task_count, task)->balance;
    double due = fmax(0, floor((*balance += periods) + sample_stream_phase(task)));
    *balance -= due;
    return (long long)due;
}

struct stack *sample_stream_unwind(struct sample_stream *stream, const struct task *task,
                                   const struct thread_context *context)
{
    unwinder_read(&stream->unwinder, &task->process->space, context, &stream->stack);
    return &stream->stack;
}

static size_t module_number(struct sample_stream *stream, struct image *image)
{
    if (image && !image->number) {
        image->number = ++stream->module_count;
        *ARRAY_ADD(stream->batch.modules, stream->batch.module_count) = image->module;
    }
    return image ? image->number : 0;
}

/* Frames are numbered from 1, and 0 is no caller. */
static size_t frame_number(struct sample_stream *stream, size_t caller, size_t module,
                           uint64_t address)
{
    size_t known = stream->frames.count;
    size_t number = MAP_NUMBER(stream->frames, key, caller, module, address);
    if (number == known)
        *ARRAY_ADD(stream->batch.frames, stream->batch.frame_count) =
            stream->frames.items[number].key;
    return number + 1;
}

static void add_to_sum(struct sample_stream *stream, const struct task *task, size_t frame,
                       bool is_sample, long long periods)
{
    struct sample_sum *sum = MAP_ITEM(stream->batch.sums, key, task->id, frame);
    sum->samples += is_sample;
    sum->periods += (uint64_t)periods;
    stream->samples += is_sample;
    TASK_ITEM(stream->tasks, stream->task_count, task)->periods += periods;
}

void sample_stream_add(struct sample_stream *stream, const struct task *task,
                       const struct stack *stack, long long periods)
{
    size_t frame = stack->end == STACK_WHOLE ? 0 : frame_number(stream, 0, 0, stack->end);
    for (size_t i = stack->depth; i-- > 0;) {
        struct code_place code = stack->frames[i].code;
        frame = frame_number(stream, frame, module_number(stream, code.image), code.address);
    }
    add_to_sum(stream, task, frame, true, periods);
}

void sample_stream_add_unplaced(struct sample_stream *stream, const struct task *task,
                                enum stack_end reason, long long periods)
{
    add_to_sum(stream, task, frame_number(stream, 0, 0, reason), false, periods);
}

long long sample_stream_periods(struct sample_stream *stream, const struct task *task)
{
    return TASK_ITEM(stream->tasks, stream->task_count, task)->periods;
}

void sample_stream_free(struct sample_stream *stream)
{
    recording_batch_free(&stream->batch);
    images_free(&stream->unwinder.images);
    MAP_FREE(stream->frames);
    free(stream->tasks);
}
