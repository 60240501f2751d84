/* The samplers of a thread: finds where each passes its thresholds, and queues its samples. */
#ifndef ENGINE_REPLAY_SAMPLERS_H
#define ENGINE_REPLAY_SAMPLERS_H

#include "engine/replay/call_history.h"

struct samplers {
    struct engine_sampler *first;
    engine_mask counters; /* of any of them */
    int thread_id;        /* to be signalled */
    int signal_due;
    struct call_history history;
};

void samplers_add(struct samplers *samplers, struct engine_sampler *sampler);
void samplers_remove(struct samplers *samplers, struct engine_sampler *sampler);

/* Drops them all without touching them. */
void samplers_forget(struct samplers *samplers);

/* The instruction at `pc` has added `amount` to `counter`. */
void samplers_advance(struct samplers *samplers, enum engine_counter counter, uint64_t amount,
                      uintptr_t pc);

/* Advances past all of a block's counts but those of its branch's direction. False, having done
 * nothing, if a sample falls within it. */
bool samplers_pass_block(struct samplers *samplers, const struct weights *weights);

/* Signals the thread if samples have been queued since the last call. */
void samplers_raise_signal(struct samplers *samplers);

size_t samplers_take(struct engine_sampler *sampler, struct engine_sample *samples, size_t room);

#endif
