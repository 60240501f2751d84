/* Takes the samples of a command that runs under the engine: of a counted or modelled event, or of
 * time where it cannot be sampled from outside. */
#ifndef SAMPLING_RUNTIME_SAMPLER_H
#define SAMPLING_RUNTIME_SAMPLER_H

#include <sys/resource.h>

#include "papillon/launch/engine_run.h"
#include "papillon/sampling/buffer_reader.h"
#include "papillon/sampling/perf_counts.h"
#include "papillon/sampling/sample_stream.h"

struct runtime_sampler {
    struct engine_run run;
    struct order order;
    double per_ns; /* of the event, if it is a clock */
    struct tasks tasks;
    struct sample_stream *stream;
    struct buffer_reader reader;
    struct stack earlier; /* of the sample that is being rewound */
    size_t records_read;
    long long record_awaited_ns, sweep_ns;
    struct counted_task {
        const struct thread_record *record; /* its latest */
        long long count;
    } * counted;
    size_t counted_count;
    struct slot_tenant {
        const struct task *task;
        const struct totals *since;
    } * tenants;
};

/* `order` has a period. `pid` is a running process to enter, or 0. Returns why it cannot, or NULL;
 * the signal witness must exist already. */
const char *runtime_sampler_open(struct runtime_sampler *sampler, struct sample_stream *stream,
                                 const struct order *order, double per_ns, int pid);

/* Returns the time at which it is to be called again. */
long long runtime_sampler_step(struct runtime_sampler *sampler, long long elapsed_ns);

/* Until the end, a thread's samples stand for its count. */
struct task_count runtime_sampler_count(struct runtime_sampler *sampler, const struct task *task);

/* Once the command has been reaped; `usage` is NULL for a running process, which it lets go.
 * Returns how much of the event is in no thread's count. */
long long runtime_sampler_settle(struct runtime_sampler *sampler, const struct rusage *usage,
                                 struct strings *problems);

void runtime_sampler_close(struct runtime_sampler *sampler);

#endif
