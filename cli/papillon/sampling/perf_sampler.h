/* Samples with perf events, each of which brings the thread's registers and the top of its stack.
 *
 * An inherited event starts each thread with a whole period, so short threads would get too few
 * samples, or none. While much of the work is in such threads, a second set of events with a
 * shorter period takes over, and its samples are thinned out. */
#ifndef SAMPLING_PERF_SAMPLER_H
#define SAMPLING_PERF_SAMPLER_H

#include "papillon/sampling/family.h"
#include "papillon/sampling/sample_stream.h"

struct sampling_event {
    uint64_t id;
    int descriptor;
    bool is_fine, is_clock;
    uint64_t period; /* that it was opened with */
    double periods;  /* for which each of its samples stands */
};

/* Starts zeroed but for the first four. */
struct perf_sampler {
    struct family *family; /* its first event is the sampled one */
    struct sample_stream *stream;
    long long period;
    long long interval_ns; /* between the samples of a busy thread, at a guess */

    int refusal;        /* an errno, or 0 if it samples */
    bool misses_kernel; /* the event goes on there, but the user may not sample it */
    MAP_OF(struct sampling_event) events;
    double *taken; /* by task: the periods for which its samples stand */
    size_t taken_count;
    bool is_fine, has_fine_events;
    double young_count;
    double stretch, turn; /* of the fine period at present, and how far it has come round */
    long long window_end_ns;
    double young_periods,
        other_periods;     /* in this window, of threads that ended young, and others */
    double missed_periods; /* lately, of threads that have ended, with no sample from it */
    size_t *ended;         /* in this window */
    size_t ended_count;
};

/* What to ask of the family's rings. */
struct perf_tasks_request perf_sampler_rings(const struct perf_sampler *sampler);

/* For the family's request, with the sampler as their context. */
int perf_sampler_open(void *context);
record_taker perf_sampler_take;

/* Whether the rings are sure to have room for that long. */
bool perf_sampler_can_wait(const struct perf_sampler *sampler, long long wait_ns);

/* After each draining. */
void perf_sampler_adapt(struct perf_sampler *sampler, long long elapsed_ns);

/* The periods for which its samples of that thread stand. */
double perf_sampler_taken(struct perf_sampler *sampler, const struct task *task);

/* Whether much of the work is in short threads, and gets no samples from it. */
bool perf_sampler_misses_young(const struct perf_sampler *sampler);

void perf_sampler_free(struct perf_sampler *sampler);

#endif
