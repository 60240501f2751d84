#include "sets/counting.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/sample_signal.h"
#include "engine/engine.h"
#include "sets/fast_read.h"
#include "sets/sampling.h"
#include "sets/thread.h"
#include "sets/totals.h"

/* After a system call the processor mispredicts each return, so the way to one is kept shallow. */
#define FLAT __attribute__((flatten))

static int check_filled(const struct eventset *set)
{
    return set->count ? PAPI_OK : error_set(PAPI_ENOCMP, "event set %d has no events", set->handle);
}

/* A reading is announced, so that the set is not stopped or started under it. The caller looks at
 * the state afterwards, and in the end takes one from what this returns. */
static _Atomic unsigned *announce_reader(struct eventset *set)
{
    struct thread *own = thread_if_known();
    if (set->thread == own) {
        set->own_readers++;
        if (set->thread == own) /* still: from now on, no other thread can take the set over */
            return &set->own_readers;
        set->own_readers--;
    }
    set->other_readers++;
    return &set->other_readers;
}

/* After a change of state that keeps new ones out. */
static void wait_for_readers(const struct eventset *set)
{
    while (set->other_readers || (set->own_readers && set->thread != thread_if_known()))
        sched_yield();
}

static void stop_groups(struct eventset *set, int started)
{
    while (started-- > 0)
        if (set->group_sizes[started] && sources[started]->stop)
            sources[started]->stop(set->groups[started]);
}

static int start_group(struct eventset *set, enum source_id id, bool resumes)
{
    const struct source *source = sources[id];
    if (!set->group_sizes[id] || (resumes && source->traits.is_copied_by_fork))
        return PAPI_OK;
    return (resumes && source->resume ? source->resume : source->start)(set->groups[id]);
}

static int start_groups(struct eventset *set, bool resumes)
{
    for (int id = 0; id < SOURCE_COUNT; id++) {
        int result = start_group(set, id, resumes);
        if (result != PAPI_OK) {
            stop_groups(set, id);
            return result;
        }
    }
    return PAPI_OK;
}

/* Readers wait for the state that is stored afterwards, and a locked store costs as much as a read.
 */
#define PREPARE(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

static void reset_run(struct eventset *set, struct thread *thread, bool resumes)
{
    if (set->thread != thread)
        set->thread = thread;
    set->runs++;
    PREPARE(set->is_parents_run, resumes);
    PREPARE(set->is_sampled, !resumes && (eventset_state(set) & PAPI_OVERFLOWING));
    set->failure.code = PAPI_OK;
    bool is_timed = thread->engine->clocks > 0;
    PREPARE(set->engine_starts, thread_engine_mark(thread->engine));
    for (size_t i = 0; !resumes && i < set->count; i++)
        PREPARE(set->members[i].offset, 0);
    for (size_t i = 0; i < set->term_count; i++) {
        is_timed |= set->terms[i].counter.per_millisecond != 0;
        PREPARE(set->terms[i].baseline, resumes ? set->terms[i].forked_baseline : 0);
        PREPARE(set->terms[i].most, 0);
        set->terms[i].final_total = 0;
    }
    PREPARE(engine_activity()->is_timed, is_timed);
    for (int id = 0; id < SOURCE_COUNT; id++)
        PREPARE(set->flags[id], 0);
}

/* A set that is attached to the thread that starts it is an ordinary one, which the engine can
 * count. */
static int aim(struct eventset *set)
{
    pid_t task = set->attached_task && set->attached_task != gettid() ? set->attached_task : 0;
    set->groups_are_stale |= task != set->target.task;
    set->target.task = task;
    return eventset_open_groups(set);
}

static int begin_run(struct eventset *set, bool resumes)
{
    int result = check_filled(set);
    if (result == PAPI_OK)
        result = aim(set);
    if (result != PAPI_OK)
        return result;
    struct thread *thread = thread_record();
    if (!thread)
        return error_code();

    reset_run(set, thread, resumes);
    if (set->is_sampled)
        result = sampling_prepare(set);
    if (result == PAPI_OK)
        result = start_groups(set, resumes);
    thread->running_sets += result == PAPI_OK;
    if (result == PAPI_OK) {
        fast_read_prepare(set);
        fast_read_cache(set);
    }
    return result;
}

int counting_start(struct eventset *set)
{
    enum run_state stopped = SET_STOPPED;
    if (set->is_parents_run && set->state != SET_STOPPED)
        counting_stop(set, NULL);
    if (!atomic_compare_exchange_strong(&set->state, &stopped, SET_STARTING))
        return error_set(PAPI_EISRUN, "event set %d is running; stop it first", set->handle);
    wait_for_readers(set);
    int result = begin_run(set, false);
    atomic_store_explicit(&set->state, result == PAPI_OK ? SET_RUNNING : SET_STOPPED,
                          memory_order_release);
    if (result != PAPI_OK || !set->is_sampled)
        return result;
    result = sampling_start(set);
    if (result != PAPI_OK) {
        struct failure cause;
        error_save(&cause);
        counting_stop(set, NULL);
        error_restore(&cause);
    }
    return result;
}

static int final_totals(const struct eventset *set, long long *totals)
{
    for (size_t i = 0; i < set->term_count; i++)
        totals[i] = set->terms[i].final_total;
    return set->failure.code == PAPI_OK ? PAPI_OK : error_restore(&set->failure);
}

/* Baselines come first: another thread's reset may move them past totals that were read before. */
static int take_totals(struct eventset *set, enum run_state state, enum reader reader,
                       long long *totals, long long *baselines)
{
    if (state == SET_STARTING) {
        memset(totals, 0, set->term_count * sizeof *totals);
        memset(baselines, 0, set->term_count * sizeof *baselines);
        return PAPI_OK;
    }
    for (size_t i = 0; i < set->term_count; i++)
        baselines[i] = set->terms[i].baseline;
    if (state != SET_RUNNING)
        return final_totals(set, totals);
    int result = totals_read(set, reader, totals);
    if (set->fast_read != FAST_READ_NONE && set->thread == thread_if_known())
        fast_read_cache(set);
    return result;
}

static int read_in_any_state(struct eventset *set, enum reader reader, long long *totals,
                             long long *baselines)
{
    int result = check_filled(set);
    while (result == PAPI_OK) {
        _Atomic unsigned *readers = announce_reader(set);
        enum run_state state = set->state;
        if (state != SET_STOPPING)
            result = take_totals(set, state, reader, totals, baselines);
        --*readers;
        if (state != SET_STOPPING)
            break;
        if (readers == &set->own_readers)
            return error_set(PAPI_ENOTRUN, "event set %d is being stopped", set->handle);
        while (set->state == SET_STOPPING)
            sched_yield();
    }
    return result;
}

static bool is_sampled_value(const struct eventset *set, const struct member *member)
{
    for (size_t i = 0; member->sampler && i < member->term_count; i++)
        if (set->terms[member->first_term + i].counter.is_value)
            return true;
    return false;
}

static void shift_thresholds(struct eventset *set, const long long *before, const long long *after)
{
    long long from, to;
    for (const struct member *member = set->members; member < set->members + set->count; member++)
        if (is_sampled_value(set, member) &&
            totals_to_value(member, before + member->first_term, &from) == PAPI_OK &&
            totals_to_value(member, after + member->first_term, &to) == PAPI_OK)
            member->sampler->next_total += (long long)((uint64_t)to - (uint64_t)from);
}

/* The total of a counter that `is_value` jumps here, and its next sample must stay as far off. */
static int rebase(struct eventset *set, const long long *totals, const long long *values)
{
    long long before[set->term_count], after[set->term_count], baselines[set->term_count];
    bool jumps = false;
    for (size_t i = 0; i < set->count; i++)
        jumps |= is_sampled_value(set, &set->members[i]);
    jumps = jumps && read_in_any_state(set, FOR_LIBRARY, before, baselines) == PAPI_OK;
    int result = totals_rebase(set, totals, values);
    if (jumps && read_in_any_state(set, FOR_LIBRARY, after, baselines) == PAPI_OK)
        shift_thresholds(set, before, after);
    return result;
}

/* Here and below, samples wait, since a handler may reset, stop or start the set. */
FLAT int counting_read(struct eventset *set, long long *values)
{
    long long totals[set->term_count + 1], baselines[set->term_count + 1];
    sample_signal_hold();
    int result = read_in_any_state(set, FOR_APPLICATION, totals, baselines);
    if (result == PAPI_OK)
        result = totals_to_values(set, totals, baselines, set->target.allows_gaps, values);
    sample_signal_let_go();
    return result;
}

int counting_accumulate(struct eventset *set, long long *values)
{
    long long totals[set->term_count + 1], baselines[set->term_count + 1], gains[set->count + 1];
    sample_signal_hold();
    int result = read_in_any_state(set, FOR_APPLICATION, totals, baselines);
    if (result == PAPI_OK)
        result = totals_to_values(set, totals, baselines, true, gains);
    if (result == PAPI_OK) {
        totals_accumulate_values(set, gains, values);
        result = rebase(set, totals, NULL);
    }
    sample_signal_let_go();
    return result;
}

int counting_write(struct eventset *set, const long long *values)
{
    long long totals[set->term_count + 1], baselines[set->term_count + 1];
    if (set->state == SET_STOPPED)
        set->failure.code = PAPI_OK; /* the lost counts are being replaced */
    sample_signal_hold();
    int result = read_in_any_state(set, FOR_BASELINE, totals, baselines);
    if (result == PAPI_OK)
        result = rebase(set, totals, values);
    sample_signal_let_go();
    return result;
}

static void flush_samples(struct eventset *set)
{
    sample_signal_hold();
    _Atomic unsigned *readers = announce_reader(set);
    if (set->state == SET_RUNNING)
        sampling_flush(set);
    --*readers;
    sample_signal_let_go();
}

/* Takes the final reading, and leaves the set in `state`. False if it was not running. */
FLAT static bool finish_run(struct eventset *set, enum run_state state)
{
    enum run_state running = SET_RUNNING;
    long long totals[set->term_count + 1];
    if (set->is_sampled)
        flush_samples(set);
    if (!atomic_compare_exchange_strong(&set->state, &running, SET_STOPPING))
        return false;
    wait_for_readers(set);
    fast_read_withdraw(set);
    engine_announce_last_read(true);
    int result = totals_read(set, FOR_APPLICATION, totals);
    engine_announce_last_read(false);
    if (result == PAPI_OK) {
        for (size_t i = 0; i < set->term_count; i++)
            set->terms[i].final_total = totals[i];
    } else {
        error_save(&set->failure);
    }
    if (set->is_sampled)
        sampling_stop(set);
    stop_groups(set, SOURCE_COUNT);
    set->thread->running_sets--;
    atomic_store_explicit(&set->state, state, memory_order_release);
    return true;
}

int counting_stop(struct eventset *set, long long *values)
{
    int result = check_filled(set);
    if (result != PAPI_OK)
        return result;
    if (!finish_run(set, SET_STOPPED)) {
        while (set->state == SET_STOPPING && set->thread != thread_if_known())
            sched_yield();
        enum run_state frozen = SET_FROZEN;
        if (!atomic_compare_exchange_strong(&set->state, &frozen, SET_STOPPED))
            return error_set(PAPI_ENOTRUN, "event set %d is not running", set->handle);
    }
    long long totals[set->term_count + 1];
    return values ? counting_read(set, values) : final_totals(set, totals);
}

papillon_origin_t counting_origin(const struct eventset *set, size_t position)
{
    const struct member *member = &set->members[position];
    papillon_origin_t origin = {member->provenance, 0};
    for (size_t i = member->first_term; i < member->first_term + member->term_count; i++)
        origin.flags |= set->terms[i].placement.flags | set->flags[set->terms[i].placement.source];
    return origin;
}

void counting_freeze(struct eventset *set)
{
    if (!target_is_foreign(&set->target)) {
        finish_run(set, SET_FROZEN);
        return;
    }
    /* It counts someone else, and so goes on, belonging to no thread. */
    static const struct engine_activity idle;
    static struct thread nobody = {.engine = &idle};
    struct thread *thread = thread_if_known();
    set->other_readers++;
    if (set->state == SET_RUNNING && set->thread == thread) {
        set->engine_starts = 0;
        set->thread = &nobody;
        while (set->other_readers > 1)
            sched_yield();
        thread->running_sets--;
    }
    set->other_readers--;
}

bool counting_note_fork(struct eventset *set)
{
    const size_t count = set->term_count;
    if (count == 0)
        return false;
    long long totals[count], baselines[count];
    memset(totals, 0, sizeof totals);
    memset(baselines, 0, sizeof baselines);
    sample_signal_hold();
    bool is_read = read_in_any_state(set, FOR_FORK, totals, baselines) == PAPI_OK;
    sample_signal_let_go();
    for (size_t i = 0; i < count; i++) {
        uint64_t counted = set->terms[i].counter.is_value ? 0 : (uint64_t)totals[i];
        set->terms[i].forked_baseline = (long long)((uint64_t)baselines[i] - counted);
    }
    return is_read;
}

void counting_resume(struct eventset *set)
{
    set->state = SET_STARTING;
    int result = begin_run(set, true);
    if (result != PAPI_OK) {
        error_record(PAPI_ECLOST, "the parent process started the set, and it could not go on: %s",
                     error_reason());
        error_save(&set->failure);
    }
    set->state = result == PAPI_OK ? SET_RUNNING : SET_FROZEN;
}
