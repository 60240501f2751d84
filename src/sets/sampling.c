#include "sets/sampling.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "base/lock.h"
#include "base/sample_signal.h"
#include "machine/processor.h"
#include "sets/profile.h"
#include "sets/thread.h"
#include "sets/totals.h"
#include "sources/sources.h"

/* How often an event that is not a clock is looked at, when nothing signals its thresholds. */
enum { POLL_PERIOD_NS = 1000000, SAMPLES_AT_ONCE = 32 };

/* One set's turn in the signal handler. */
struct turn {
    struct eventset *set;
    struct eventset *_Atomic *place;
    unsigned run;
    ucontext_t *context;
};

/* The application's handler may stop the set, start it again, or destroy it. */
static bool goes_on(const struct turn *turn)
{
    return *turn->place == turn->set && turn->set->runs == turn->run &&
           turn->set->state == SET_RUNNING;
}

static void deliver(const struct turn *turn, size_t position, struct sample sample)
{
    const struct sampler *sampler = turn->set->members[position].sampler;
    if (sampler->profile) {
        profile_add(sampler->profile, sample.pc, sample.thresholds);
        return;
    }
    for (uint64_t i = 0; i < sample.thresholds && goes_on(turn); i++)
        sampler->handler(turn->set->handle, (void *)sample.pc, (long long)(1ULL << position),
                         turn->context);
}

static void deliver_queued(const struct turn *turn, size_t position)
{
    const struct term *term = &turn->set->terms[turn->set->members[position].first_term];
    enum source_id id = term->placement.source;
    struct sample samples[SAMPLES_AT_ONCE];
    size_t count = SAMPLES_AT_ONCE;
    while (count == SAMPLES_AT_ONCE && goes_on(turn)) {
        count = sources[id]->take_samples(turn->set->groups[id], term->position, samples,
                                          SAMPLES_AT_ONCE);
        for (size_t i = 0; i < count && goes_on(turn); i++)
            deliver(turn, position, samples[i]);
    }
}

/* 0 unless the event is a clock. */
static int64_t period_of(const struct eventset *set, const struct member *member)
{
    int64_t rate = member->formula ? 0 : set->terms[member->first_term].counter.per_millisecond;
    return rate ? (member->sampler->threshold * 1000000 + rate - 1) / rate : 0;
}

static void deliver_due(const struct turn *turn, size_t position)
{
    const struct member *member = &turn->set->members[position];
    struct sampler *sampler = member->sampler;
    long long total, afterwards;
    if (totals_read_member(turn->set, member, &total) != PAPI_OK || total < sampler->next_total)
        return;
    long long due = (total - sampler->next_total) / sampler->threshold + 1;
    sampler->next_total += due * sampler->threshold;
    deliver(turn, position, (struct sample){processor_context_pc(turn->context), (uint64_t)due});

    /* A handler that costs about as much as its threshold would call itself without end. What such
     * handlers add to the count is not sampled. A library's own count may have grown on other
     * threads. */
    if (due > 1 && goes_on(turn) && sampler->handler && member->provenance != PAPILLON_REPORTED &&
        totals_read_member(turn->set, member, &afterwards) == PAPI_OK &&
        afterwards - total > due * sampler->threshold / 2)
        sampler->next_total += afterwards - total;
}

static void take_turn(const struct turn *turn, bool is_tick)
{
    for (size_t i = 0; goes_on(turn) && i < turn->set->count; i++) {
        const struct member *member = &turn->set->members[i];
        if (!member->sampler)
            continue;
        /* Time is sampled at ticks alone: the places of other signals are no fair sample of it. */
        enum wake wake = eventset_wake(turn->set, member);
        if (wake == WAKE_WITH_SAMPLES)
            deliver_queued(turn, i);
        else if (wake == WAKE_BY_SIGNAL || is_tick)
            deliver_due(turn, i);
    }
}

static void take_turns(struct thread *thread, ucontext_t *context)
{
    bool is_tick = thread->has_tick;
    thread->has_tick = false;
    for (size_t i = 0; i < MAX_SAMPLED_SETS; i++) {
        struct eventset *set = thread->sampled[i];
        if (set)
            take_turn(&(struct turn){set, &thread->sampled[i], set->runs, context}, is_tick);
    }
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    struct thread *thread = thread_if_known();
    if (!thread)
        return;
    int saved_errno = errno;
    struct failure earlier;
    error_save(&earlier);
    thread->is_sampling = true;
    thread->has_tick |= ticker_receive(&thread->ticker, info);
    if (!sample_signal_must_wait())
        take_turns(thread, context);
    thread->is_sampling = false;
    error_restore(&earlier);
    errno = saved_errno;
}

static int claim_signal(void)
{
    if (sample_signal_is_installed())
        return PAPI_OK;
    lock_take(LOCK_SAMPLE_SIGNAL);
    int result = sample_signal_is_installed() ? PAPI_OK : sample_signal_claim(on_signal);
    lock_release(LOCK_SAMPLE_SIGNAL);
    return result;
}

void sampling_release_signal(void)
{
    lock_take(LOCK_SAMPLE_SIGNAL);
    sample_signal_release();
    lock_release(LOCK_SAMPLE_SIGNAL);
}

int sampling_prepare(struct eventset *set)
{
    int result = claim_signal();
    engine_adopt_signal_handlers();
    for (size_t i = 0; i < set->count; i++)
        if (set->members[i].sampler)
            set->members[i].sampler->next_total = set->members[i].sampler->threshold;
    return result;
}

/* INT64_MAX if the set needs no ticks. */
static int64_t tick_period(const struct eventset *set)
{
    int64_t shortest = INT64_MAX;
    for (const struct member *member = set->members; member < set->members + set->count; member++) {
        if (!member->sampler || eventset_wake(set, member) != WAKE_BY_TIMER)
            continue;
        int64_t period = period_of(set, member) ? period_of(set, member) : POLL_PERIOD_NS;
        if (period < shortest)
            shortest = period;
    }
    return shortest;
}

static struct eventset *_Atomic *place_of(struct thread *thread, const struct eventset *set)
{
    for (size_t i = 0; i < MAX_SAMPLED_SETS; i++)
        if (thread->sampled[i] == set)
            return &thread->sampled[i];
    return NULL;
}

int sampling_start(struct eventset *set)
{
    struct thread *thread = set->thread;
    struct eventset *_Atomic *place = place_of(thread, NULL);
    if (!place)
        return error_set(PAPI_ECOUNT, "a thread can sample at most %d sets at a time",
                         MAX_SAMPLED_SETS);
    *place = set;
    /* Worker threads often block every signal, and would silently get no samples. */
    if (!thread->is_sampling && sample_signal_block(false))
        thread->unblocked_signal = true;
    int64_t period = tick_period(set);
    return period == INT64_MAX ? PAPI_OK : ticker_start(&thread->ticker, period);
}

/* A threshold that has passed since the last tick gets one of its own. Several would make a profile
 * of short regions show little but the stop. */
static bool lacks_one_sample(struct eventset *set, const struct member *member)
{
    long long total;
    const struct sampler *sampler = member->sampler;
    return set->thread == thread_if_known() && !set->thread->is_sampling &&
           totals_read_member(set, member, &total) == PAPI_OK && total >= sampler->next_total &&
           total - sampler->next_total < sampler->threshold;
}

void sampling_flush(struct eventset *set)
{
    bool is_due = false;
    for (const struct member *member = set->members; member < set->members + set->count; member++) {
        long long total;
        enum wake wake = member->sampler ? eventset_wake(set, member) : WAKE_BY_SIGNAL;
        if (wake == WAKE_WITH_SAMPLES)
            totals_read_member(set, member, &total); /* a reading makes the source signal */
        else if (wake == WAKE_BY_TIMER)
            is_due |= lacks_one_sample(set, member);
    }
    if (is_due) {
        set->thread->has_tick = true;
        pthread_kill(pthread_self(), sample_signal_number());
    }
}

static bool samples_any_set(const struct thread *thread)
{
    for (size_t i = 0; i < MAX_SAMPLED_SETS; i++)
        if (thread->sampled[i])
            return true;
    return false;
}

void sampling_stop(struct eventset *set)
{
    struct thread *thread = set->thread;
    struct eventset *_Atomic *place = place_of(thread, set);
    if (!place)
        return;
    *place = NULL;
    bool is_own = thread == thread_if_known();
    while (!is_own && thread->is_sampling)
        sched_yield();
    if (samples_any_set(thread))
        return;
    ticker_stop(&thread->ticker);
    if (is_own && thread->unblocked_signal && !thread->is_sampling) {
        sample_signal_block(true);
        thread->unblocked_signal = false;
    }
}
