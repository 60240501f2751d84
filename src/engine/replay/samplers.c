#include "engine/replay/samplers.h"

#include "base/sample_signal.h"
#include "engine/system.h"

void samplers_add(struct samplers *samplers, struct engine_sampler *sampler)
{
    sampler->remaining = sampler->threshold;
    sampler->has_looked = false;
    sampler->first_sample = sampler->sample_count = 0;
    sampler->next = samplers->first;
    samplers->first = sampler;
    samplers->counters |= sampler->counters;
}

void samplers_remove(struct samplers *samplers, struct engine_sampler *sampler)
{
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
}

void samplers_rebase(struct samplers *samplers)
{
    for (struct engine_sampler *sampler = samplers->first; sampler; sampler = sampler->next)
        sampler->has_looked = false;
}

static struct engine_sample *sample_at(struct engine_sampler *sampler, uint32_t position)
{
    return &sampler->samples[(sampler->first_sample + position) % ENGINE_QUEUED_SAMPLES];
}

void samplers_queue(struct engine_sampler *sampler, struct engine_sample sample)
{
    if (sampler->sample_count) {
        struct engine_sample *last = sample_at(sampler, sampler->sample_count - 1);
        /* The queue fills only while the signal is blocked; then the number, at least, stays right.
         */
        if (last->pc == sample.pc || sampler->sample_count == ENGINE_QUEUED_SAMPLES) {
            last->thresholds += sample.thresholds;
            return;
        }
    }
    *sample_at(sampler, sampler->sample_count++) = sample;
}

/* True if it passes a threshold once it has gained so much more. */
static bool queue_if_due(struct engine_sampler *sampler, int64_t gain, struct engine_sample sample)
{
    if (sampler->remaining > gain)
        return false;
    sample.thresholds = (uint64_t)(1 + (gain - sampler->remaining) / sampler->threshold);
    sampler->remaining += (int64_t)sample.thresholds * sampler->threshold;
    samplers_queue(sampler, sample);
    return true;
}

static bool look(struct engine_sampler *sampler, const uint64_t totals[ENGINE_COUNTERS],
                 const struct sampling_point *point)
{
    uint64_t sum = 0;
    int64_t gain = 0;
    bool is_foreseeable = engine_is_foreseeable(sampler->counters);
    for (engine_mask left = sampler->counters; left; left &= left - 1) {
        sum += totals[__builtin_ctzll(left)];
        gain += is_foreseeable ? weight_of(point->next, __builtin_ctzll(left)) : 0;
    }
    sampler->remaining -= sampler->has_looked ? (int64_t)(sum - sampler->seen) : 0;
    sampler->seen = sum;
    sampler->has_looked = true;
    bool was_due = queue_if_due(sampler, 0, point->latest);
    return queue_if_due(sampler, gain, (struct engine_sample){.pc = point->pc}) || was_due;
}

int64_t samplers_look(struct samplers *samplers, const uint64_t totals[ENGINE_COUNTERS],
                      const struct sampling_point *point)
{
    int64_t room = INT64_MAX;
    int signal = 0;
    for (struct engine_sampler *sampler = samplers->first; sampler; sampler = sampler->next) {
        if (look(sampler, totals, point) && sampler->signal)
            signal = sampler->signal;
        room = sampler->remaining - 1 < room ? sampler->remaining - 1 : room;
    }
    if (signal) {
        const siginfo_t info = {.si_signo = signal, .si_code = SAMPLE_SIGNAL_RAISED};
        system_queue_signal(samplers->thread_id, signal, &info);
    }
    return room;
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
