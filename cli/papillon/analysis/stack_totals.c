#include "papillon/analysis/stack_totals.h"

#include <limits.h>
#include <math.h>

#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"
#include "papillon/support/terminal.h"

enum { MEMORY_SPANS = 400 };

static size_t add_frame(struct profile *profile, size_t caller, size_t module, uint64_t address,
                        long long value)
{
    size_t known = profile->frames.count;
    size_t frame =
        pairs_find(&profile->frames, caller, pairs_find(&profile->places, module, address));
    *(frame == known ? ARRAY_ADD(profile->values, known) : &profile->values[frame]) += value;
    return frame + 1;
}

/* Their values are multiplied by `share`, with none of the sum lost to rounding. Returns that sum.
 */
static long long add_frames(struct profile *profile, const struct recording *recording,
                            long double share)
{
    long long sampled = 0, added = 0;
    size_t *modules = tool_allocate(json_array_size(recording->modules) + 1, sizeof *modules);
    size_t *frames = tool_allocate(recording->frame_count + 1, sizeof *frames);
    for (size_t i = 0; i < json_array_size(recording->modules); i++) {
        char *text = json_dumps(json_array_get(recording->modules, i), JSON_COMPACT);
        if (!text)
            tool_fail("out of memory");
        modules[i + 1] = tree_find(&profile->modules, TREE_TOP, text) + 1;
        free(text);
    }
    for (size_t i = 0; i < recording->frame_count; i++) {
        const struct recorded_frame *frame = &recording->frames[i];
        long long value = llroundl((sampled += frame->value) * share) - added;
        added += value;
        frames[i + 1] = add_frame(profile, frames[frame->caller], modules[frame->module],
                                  frame->address, value);
    }
    free(frames);
    free(modules);
    return added;
}

/* Of a long series, each span keeps its lowest and highest point, so that no spike is lost. */
static json_t *thinned_points(const struct memory_point *points, size_t count)
{
    json_t *kept = json_array();
    size_t span = count / MEMORY_SPANS + 1;
    for (size_t first = 0; first < count; first += span) {
        size_t end = first + span < count ? first + span : count, lowest = first, highest = first;
        for (size_t i = first; i < end; i++) {
            lowest = points[i].bytes < points[lowest].bytes ? i : lowest;
            highest = points[i].bytes > points[highest].bytes ? i : highest;
        }
        for (size_t i = first; i < end; i++)
            if (i == lowest || i == highest || i == 0 || i + 1 == count)
                json_array_append_new(kept, json_pack("[II]", points[i].ms, points[i].bytes));
    }
    return kept;
}

/* The count of a thread that was killed is older than its samples. */
static long long value_of(const struct recording *recording, const struct recorded_thread *thread)
{
    return thread->sampled - thread->counted < recording->period ? thread->counted
                                                                 : thread->sampled;
}

/* Periods of time that passed with no tick are told at the next tick, which may never come. */
static long long tail_in_kernel(const struct recording *recording,
                                const struct recorded_thread *thread)
{
    long long periods = (thread->counted - thread->sampled) / recording->period;
    bool is_time = strcmp(recording->unit, "ns") == 0;
    return is_time && periods > 1 && !recording->lost ? periods * recording->period : 0;
}

static void add_thread(struct profile *profile, const struct recorded_thread *thread,
                       long long rank, long long value)
{
    const char *name = thread->name ? json_string_value(thread->name) : "";
    json_t *row =
        json_pack("{so? si si ss}", "rank", profile->names_ranks ? json_integer(rank) : NULL, "pid",
                  thread->pid, "tid", thread->tid, "name", name);
    if (thread->point_count) {
        json_t *series = json_copy(row);
        json_object_del(series, "tid");
        json_object_set_new(series, "label",
                            profile->names_ranks
                                ? json_sprintf("rank %lld: %s (%d)", rank, name, thread->pid)
                                : json_sprintf("%s (%d)", name, thread->pid));
        json_object_set_new(series, "points", thinned_points(thread->points, thread->point_count));
        json_array_append_new(profile->memory, series);
    }
    json_object_set_new(row, "value", json_integer(value));
    json_array_append_new(profile->threads, row);
}

/* A thread's samples may stand for up to a period more, or less, than it counted. Returns the sum
 * of the counts, to which the parts are made to add up. */
static long long add_work(struct profile *profile, const struct recording *recording,
                          long long rank)
{
    long long total = 0, sampled = 0, in_kernel = 0;
    for (size_t i = 0; i < recording->thread_ids.count; i++) {
        const struct recorded_thread *thread = &recording->threads[i];
        add_thread(profile, thread, rank, value_of(recording, thread));
        total += value_of(recording, thread);
        sampled += thread->sampled;
        in_kernel += tail_in_kernel(recording, thread);
    }
    long long rest = total - in_kernel;
    rest -= add_frames(profile, recording, sampled > rest ? (long double)rest / sampled : 1);
    if (in_kernel)
        add_frame(profile, 0, 0, STACK_IN_KERNEL, in_kernel);
    if (rest > 0)
        add_frame(profile, 0, 0, NOT_SAMPLED, rest);
    return total;
}

static void add_gap(struct profile *profile, long long rank, char *text)
{
    problems_add_for_rank(&profile->problems, rank, text);
    profile->origin.flags |= QUANTITY_INCOMPLETE;
}

static void add_problems(struct profile *profile, const struct recording *recording, long long rank,
                         const char *path)
{
    if (recording->damage)
        add_gap(profile, rank,
                tool_print("%s %s. Its first %s s are reported", path, recording->damage,
                           terminal_real((double)recording->elapsed_ms / 1000, 1).text));
    for (size_t i = 0; i < json_array_size(recording->problems); i++)
        add_gap(profile, rank,
                tool_print("%s", json_string_value(json_array_get(recording->problems, i))));
    if (recording->lost)
        add_gap(profile, rank,
                tool_print("%s samples came too fast and were lost; record with a longer --period",
                           terminal_integer(recording->lost).text));
    if (recording->is_polled)
        problems_add_for_rank(
            &profile->problems, rank,
            tool_print("%s gave no signal of its own, so each sample is where its thread stood "
                       "at the next tick of a timer, and not where the event happened",
                       recording->event));
}

static void adopt(struct profile *profile, const struct recording *recording)
{
    profile->head = json_incref(recording->head);
    profile->origin.provenance = recording->origin.provenance;
    profile->ranks = json_array();
    profile->by_rank = json_array();
    profile->threads = json_array();
    profile->memory = json_array();
}

bool profile_merge(struct profile *profile, const struct recording *recording, long long rank,
                   const char *path)
{
    if (recording->sum > LLONG_MAX - profile->total)
        return false;
    if (!profile->head)
        adopt(profile, recording);
    long long value = add_work(profile, recording, rank);
    json_array_append_new(profile->ranks, json_integer(rank));
    json_array_append_new(profile->by_rank, json_integer(value));
    profile->total += value;
    profile->samples += recording->samples;
    profile->origin = quantity_merge(profile->origin, recording->origin);
    profile->is_memory_perturbed |=
        recording->uses_engine || (recording->origin.flags & PAPILLON_PERTURBED);
    if (recording->problems) {
        profile->has_ended = true;
        if (recording->peak_memory > profile->peak_memory)
            profile->peak_memory = recording->peak_memory;
        profile->exit_status = profile->exit_status ? profile->exit_status : recording->exit_status;
    }
    add_problems(profile, recording, rank, path);
    return true;
}

void profile_free(struct profile *profile)
{
    json_decref(profile->head);
    tree_free(&profile->modules);
    pairs_free(&profile->places);
    pairs_free(&profile->frames);
    free(profile->values);
    json_decref(profile->ranks);
    json_decref(profile->by_rank);
    json_decref(profile->threads);
    json_decref(profile->memory);
}
