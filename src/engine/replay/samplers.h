/* The samplers of a thread: finds where each passes its thresholds, and queues its samples.
 * translate/budget.h brings the thread here in time. */
#ifndef ENGINE_REPLAY_SAMPLERS_H
#define ENGINE_REPLAY_SAMPLERS_H

#include "engine/instruction.h"

struct samplers {
    struct engine_sampler *first;
    engine_mask counters; /* of any of them */
    int thread_id;        /* to be signalled */
};

void samplers_add(struct samplers *samplers, struct engine_sampler *sampler);
void samplers_remove(struct samplers *samplers, struct engine_sampler *sampler);

/* Drops them all without touching them. */
void samplers_forget(struct samplers *samplers);

/* The totals have jumped, with no work done. */
void samplers_rebase(struct samplers *samplers);

void samplers_queue(struct engine_sampler *sampler, struct engine_sample sample);

/* Where a thread stands. */
struct sampling_point {
    struct engine_sample latest; /* the instruction that takes what has been passed by now */
    uintptr_t pc;                /* of the next */
    struct weight next;
};

/* Queues the samples that are due by `totals`, or are sure to be with the next instruction, and
 * signals the thread. Returns how much each can gain without a further one. */
int64_t samplers_look(struct samplers *samplers, const uint64_t totals[ENGINE_COUNTERS],
                      const struct sampling_point *point);

size_t samplers_take(struct engine_sampler *sampler, struct engine_sample *samples, size_t room);

#endif
