#include "engine/replay/samplers.h"

#include "base/sample_signal.h"
#include "engine/system.h"

void samplers_add(struct samplers *samplers, struct engine_sampler *sampler)
{
    sampler->remaining = sampler->first_threshold ? sampler->first_threshold : sampler->threshold;
    sampler->first_sample = sampler->sample_count = 0;
    sampler->next = samplers->first;
    samplers->first = sampler;
    samplers->counters |= sampler->counters;
    if (sampler->keeps_calls)
        samplers->history.sampler = sampler;
}

void samplers_remove(struct samplers *samplers, struct engine_sampler *sampler)
{
    if (samplers->history.sampler == sampler)
        samplers->history.sampler = NULL;
    samplers->counters = 0;
    for (struct engine_sampler **link = &samplers->first; *link;) {
        if (*link == sampler) {
            *link = sampler->next;
        } else {
            samplers->counters |= (*link)->counters;
            link = &(*link)->next;
        }
    }
}

void samplers_forget(struct samplers *samplers)
{
    samplers->first = NULL;
    samplers->counters = 0;
    samplers->history.sampler = NULL;
}

static struct engine_sample *sample_at(struct engine_sampler *sampler, uint32_t position)
{
    return &sampler->samples[(sampler->first_sample + position) % ENGINE_QUEUED_SAMPLES];
}

static void queue_sample(struct samplers *samplers, struct engine_sampler *sampler, uintptr_t pc,
                         uint64_t thresholds)
{
    const uint64_t *calls =
        sampler == samplers->history.sampler ? call_history_mark(&samplers->history, pc) : NULL;
    if (sampler->sample_count) {
        struct engine_sample *last = sample_at(sampler, sampler->sample_count - 1);
        /* The queue fills only while the signal is blocked; then the number, at least, stays right.
         */
        if ((last->pc == pc && last->calls_since == calls) ||
            sampler->sample_count == ENGINE_QUEUED_SAMPLES) {
            last->thresholds += thresholds;
            return;
        }
    }
    *sample_at(sampler, sampler->sample_count++) = (struct engine_sample){pc, thresholds, calls};
}

void samplers_advance(struct samplers *samplers, enum engine_counter counter, uint64_t amount,
                      uintptr_t pc)
{
    for (struct engine_sampler *sampler = samplers->first; sampler; sampler = sampler->next) {
        if (!(sampler->counters & ENGINE_BIT(counter)))
            continue;
        sampler->remaining -= (int64_t)amount;
        if (sampler->remaining > 0)
            continue;
        int64_t thresholds = 1 - sampler->remaining / sampler->threshold;
        sampler->remaining += thresholds * sampler->threshold;
        queue_sample(samplers, sampler, pc, (uint64_t)thresholds);
        samplers->signal_due = sampler->signal;
    }
}

static int64_t gain_of(const struct engine_sampler *sampler, const struct weights *weights)
{
    const engine_mask directions = ENGINE_BIT(ENGINE_TAKEN) | ENGINE_BIT(ENGINE_NOT_TAKEN);
    int64_t gain = 0;
    for (engine_mask left = sampler->counters & ENGINE_EXACT_MASK & ~directions; left;
         left &= left - 1)
        gain += weights->of[__builtin_ctzll(left)];
    return gain;
}

bool samplers_pass_block(struct samplers *samplers, const struct weights *weights)
{
    for (const struct engine_sampler *sampler = samplers->first; sampler; sampler = sampler->next)
        if (gain_of(sampler, weights) >= sampler->remaining)
            return false;
    for (struct engine_sampler *sampler = samplers->first; sampler; sampler = sampler->next)
        sampler->remaining -= gain_of(sampler, weights);
    return true;
}

void samplers_raise_signal(struct samplers *samplers)
{
    if (!samplers->signal_due)
        return;
    const siginfo_t info = {.si_signo = samplers->signal_due, .si_code = SAMPLE_SIGNAL_RAISED};
    system_queue_signal(samplers->thread_id, samplers->signal_due, &info);
    samplers->signal_due = 0;
}

size_t samplers_take(struct engine_sampler *sampler, struct engine_sample *samples, size_t room)
{
    uint32_t count = sampler->sample_count < room ? sampler->sample_count : (uint32_t)room;
    for (uint32_t i = 0; i < count; i++)
        samples[i] = *sample_at(sampler, i);
    sampler->first_sample = (sampler->first_sample + count) % ENGINE_QUEUED_SAMPLES;
    sampler->sample_count -= count;
    return count;
}
