/* Samples an event of the kernel's or the PMU's in a program that runs natively. It uses perf
 * events as far as they are allowed, and ptrace stops for the rest. */
#ifndef SAMPLING_OUTSIDE_SAMPLER_H
#define SAMPLING_OUTSIDE_SAMPLER_H

#include "papillon/sampling/perf_sampler.h"
#include "papillon/sampling/stop_sampler.h"

struct outside_request {
    int pid;
    bool is_running; /* else it is our child, and is about to run the command */
    const struct event_terms *event;
    long long period;
    long long interval_ns; /* between the samples of a busy thread, at a guess */
};

struct outside_sampler {
    struct family family;
    struct sample_stream *stream;
    struct perf_sampler perf;
    struct stop_sampler stops;
    bool uses_stops, has_stopped, is_eager;
    long long eager_until_ns;
    long long tick_ns; /* of the next poll */
};

/* Whether a child of ours could be sampled in either way. */
bool outside_sampler_is_possible(const struct event_terms *event);

/* The sampler must stay where it is. Returns NULL, or why it cannot sample and what would help; it
 * is to be closed either way. */
const char *outside_sampler_open(struct outside_sampler *sampler, struct sample_stream *stream,
                                 struct outside_request request);

/* Readable when it is to be stepped; or -1. It changes from step to step. */
int outside_sampler_descriptor(const struct outside_sampler *sampler);

/* To be called when that descriptor is readable, at each SIGCHLD, and at the time that it
 * returns. */
long long outside_sampler_step(struct outside_sampler *sampler, long long elapsed_ns);

/* Until a thread's count is known, its samples stand for it. */
struct task_count outside_sampler_count(struct outside_sampler *sampler, const struct task *task);

/* Before the command is reaped. */
void outside_sampler_stop(struct outside_sampler *sampler);

/* After that; `usage` is NULL unless wait has told it. Returns how much of the event was in no
 * thread that was seen. */
long long outside_sampler_settle(struct outside_sampler *sampler, const struct rusage *usage,
                                 struct strings *problems);

void outside_sampler_close(struct outside_sampler *sampler);

#endif
