/* Where every producer's samples go. It unwinds each, and gathers the next line of the recording,
 * which has each module and each chain of callers once, and sums of the samples that share a thread
 * and a stack. Forks, programs and mappings are told to the tasks. */
#ifndef SAMPLING_SAMPLE_STREAM_H
#define SAMPLING_SAMPLE_STREAM_H

#include "papillon/results/recording_writer.h"
#include "papillon/sampling/tasks.h"
#include "papillon/unwind/unwinder.h"

struct written_frame {
    struct recorded_frame key;
};

/* Starts zeroed, and is large. */
struct sample_stream {
    struct recording_batch batch; /* the owner writes and frees it from time to time */
    long long samples, lost;
    bool is_polled; /* a sample was not taken at the event itself */

    struct unwinder unwinder;
    struct stack stack;
    size_t module_count;
    MAP_OF(struct written_frame) frames;
    struct sampled_task {
        long long periods;
        double balance;
    } * tasks;
    size_t task_count;
};

/* Each thread takes its first sample at a different fraction of the period, so that short threads
 * get their fair share. */
double sample_stream_phase(const struct task *task);

/* Notes that so many periods, or such a part of one, have passed. Returns how many are now due. */
long long sample_stream_advance(struct sample_stream *stream, const struct task *task,
                                double periods);

/* The result is valid until the next call. */
struct stack *sample_stream_unwind(struct sample_stream *stream, const struct task *task,
                                   const struct thread_context *context);

void sample_stream_add(struct sample_stream *stream, const struct task *task,
                       const struct stack *stack, long long periods);

/* For periods that have no stack, but only the reason why. */
void sample_stream_add_unplaced(struct sample_stream *stream, const struct task *task,
                                enum stack_end reason, long long periods);

long long sample_stream_periods(struct sample_stream *stream, const struct task *task);

void sample_stream_free(struct sample_stream *stream);

#endif
