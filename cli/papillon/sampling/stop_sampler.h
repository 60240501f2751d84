/* Samples by stopping running threads with ptrace, at the ticks of a timer. It serves where perf
 * events are refused, and for the time in the kernel, where an ordinary user's perf events take no
 * samples. No thread stays traced between its samples, and none that sleeps is stopped. */
#ifndef SAMPLING_STOP_SAMPLER_H
#define SAMPLING_STOP_SAMPLER_H

#include "papillon/sampling/family.h"
#include "papillon/sampling/program_traits.h"
#include "papillon/sampling/sample_stream.h"
#include "papillon/sampling/thread_stop.h"

/* Starts zeroed but for the first five. */
struct stop_sampler {
    struct family *family; /* its first event is the sampled one, and /proc has its figures */
    struct sample_stream *stream;
    long long period;
    int domain;    /* of a clock: the PAPI_DOM_ modes whose time is this sampler's */
    int own_child; /* the command, or 0 */

    long long kernel_periods; /* of its samples so far */
    bool stops_young; /* threads, whose time in the kernel would be over before /proc showed it */
    long long woke_ns;
    long long own_ns, cost_ns; /* its processor time at the last tick, and that for a stop lately */
    struct stopped_task *tasks;
    size_t task_count;
    struct pending_stop *stops;
    size_t stop_count;
    struct program_traits programs;
};

/* Polls the family, and asks the threads whose samples are due to stop. Returns the nanoseconds
 * until the next tick. `woke_ns` is when this process got its processor, by the monotonic clock. */
long long stop_sampler_tick(struct stop_sampler *sampler, long long woke_ns);

/* Takes the samples of those that have stopped, and lets them go. For each SIGCHLD. */
void stop_sampler_collect(struct stop_sampler *sampler);

/* Lets every thread go, which may take a moment. SIGCHLD must be blocked. */
void stop_sampler_finish(struct stop_sampler *sampler);

void stop_sampler_free(struct stop_sampler *sampler);

#endif
