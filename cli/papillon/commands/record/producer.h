/* Where a recording's samples come from: from outside the program, or from the engine that runs it.
 */
#ifndef RECORD_PRODUCER_H
#define RECORD_PRODUCER_H

#include "papillon/commands/record/sampled_event.h"
#include "papillon/commands/record/target.h"
#include "papillon/sampling/outside_sampler.h"
#include "papillon/sampling/runtime_sampler.h"

/* Starts zeroed, and must stay where it is. */
struct producer {
    bool uses_engine;
    struct outside_sampler outside;
    struct runtime_sampler runtime;
    const struct tasks *tasks;
};

/* Makes ready to sample, and prepares the target. Ends this command if it cannot. */
struct target producer_open(struct producer *producer, struct sample_stream *stream,
                            const struct sampled_event *event, int pid, char **command);

/* Readable when there are samples to take; or -1. It changes from step to step. */
int producer_descriptor(const struct producer *producer);

/* Takes what samples there are. Returns the time at which it is to be called again. */
long long producer_step(struct producer *producer, long long elapsed_ns);

struct task_count producer_count(struct producer *producer, const struct task *task);

/* Finishes the target too, whose status it stores. Returns how much of the event is in no thread's
 * count. */
long long producer_finish(struct producer *producer, struct target *target, int *status,
                          struct strings *problems);

void producer_close(struct producer *producer);

#endif
