#include "sets/rates.h"

#include "sources/own_clock.h"

struct shortcut_reading rates_difference(const struct shortcut_reading *now,
                                         const struct shortcut_reading *then)
{
    struct shortcut_reading gain = {now->real_ns - then->real_ns, now->cpu_ns - then->cpu_ns, {0}};
    for (int i = 0; i < SHORTCUT_RATE_EVENTS; i++)
        gain.counts[i] = now->counts[i] - then->counts[i];
    return gain;
}

void rates_read_times(const struct shortcut *shortcut, struct shortcut_reading *reading)
{
    int64_t lost_ns = shortcut->own ? own_clock_lost_ns() : 0;
    reading->real_ns = clock_ns(CLOCK_MONOTONIC) - lost_ns;
    reading->cpu_ns = clock_thread_ns() - lost_ns;
}

void rates_note_fork(void)
{
    struct shortcut *shortcut = &thread_if_known()->shortcut;
    if (shortcut->owner)
        rates_read_times(shortcut, &shortcut->at_fork);
}

void rates_resume(void)
{
    struct thread *thread = thread_if_known();
    if (!thread || !thread->shortcut.owner)
        return;
    struct shortcut *shortcut = &thread->shortcut;
    struct shortcut_reading now = {0};
    rates_read_times(shortcut, &now);
    const struct shortcut_reading jump = rates_difference(&shortcut->at_fork, &now);
    shortcut->first = rates_difference(&shortcut->first, &jump);
    shortcut->latest = rates_difference(&shortcut->latest, &jump);
}
