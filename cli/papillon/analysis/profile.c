#include "papillon/analysis/profile.h"

#include <libgen.h>
#include <limits.h>

#include "papillon/analysis/balance.h"
#include "papillon/support/terminal.h"

enum { MEMORY_BUCKETS = 400 };

/* Of a long series, each bucket keeps its lowest and highest point, so that no spike is lost. */
static void thin_out(struct memory_series *series, const struct memory_point *points, size_t count)
{
    size_t size = count / MEMORY_BUCKETS + 1;
    for (size_t first = 0; first < count; first += size) {
        size_t end = first + size < count ? first + size : count, lowest = first, highest = first;
        for (size_t i = first; i < end; i++) {
            lowest = points[i].bytes < points[lowest].bytes ? i : lowest;
            highest = points[i].bytes > points[highest].bytes ? i : highest;
        }
        for (size_t i = first; i < end; i++)
            if (i == lowest || i == highest || i == 0 || i + 1 == count)
                *ARRAY_ADD(series->points, series->point_count) = points[i];
    }
}

static void add_threads(struct profile *profile, const struct recording *recording, long long rank)
{
    for (size_t i = 0; i < recording->threads.count; i++) {
        const struct recorded_thread *own = &recording->threads.items[i];
        struct profile_thread thread = {.rank = profile->job.is_folder ? number_integer(rank)
                                                                       : (struct number){0},
                                        .pid = own->pid,
                                        .tid = own->tid,
                                        .name = own->name ? own->name : intern(""),
                                        .value = stack_totals_thread_value(recording, own)};
        *ARRAY_ADD(profile->threads, profile->thread_count) = thread;
        if (own->point_count) {
            struct memory_series *series = ARRAY_ADD(profile->series, profile->series_count);
            series->first_thread = thread;
            thin_out(series, own->points, own->point_count);
        }
    }
}

static void add_problems(struct profile *profile, const struct job_member *member)
{
    const struct recording *recording = &member->result.recording;
    struct problems *problems = &profile->job.problems;
    if (recording->damage)
        problems_add_for_rank(problems, member->rank, "%s %s. Its first %s s are reported",
                              member->path, recording->damage,
                              terminal_real((double)recording->elapsed_ms / 1000, 1).text);
    for (size_t i = 0; i < recording->end.problems.count; i++)
        problems_add_for_rank(problems, member->rank, "%s", recording->end.problems.items[i]);
    if (recording->lost)
        problems_add_for_rank(
            problems, member->rank,
            "%s samples came too fast and were lost; record with a longer --period",
            terminal_integer(recording->lost).text);
    if (recording->damage || recording->end.problems.count || recording->lost)
        profile->event.origin.flags |= ORIGIN_INCOMPLETE;
    if (recording->head.uses_engine && !origin_is_engine(recording->head.origin.provenance))
        problems_add_for_rank(problems, member->rank, RECORDING_TIME_UNDER_ENGINE);
    if (recording->is_polled)
        problems_add_for_rank(
            problems, member->rank,
            "%s gave no signal of its own, so each sample is where its thread stood "
            "at the next tick of a timer, and not where the event happened",
            recording->head.event);
}

static void adopt_head(struct profile *profile, const struct recording_head *head)
{
    for (size_t i = 0; i < head->run.command.count; i++)
        strings_add(&profile->command, head->run.command.items[i]);
    char *line = strings_join(profile->command, " "), *title = terminal_shorten(line);
    profile->title = intern(title);
    free(title);
    free(line);
    profile->event =
        (struct measurement){head->event, head->unit, number_integer(0), .origin = head->origin};
    profile->period = head->period;
    profile->memory_origin.provenance = PAPILLON_KERNEL;
}

static void add_end(struct profile *profile, const struct recording_end *end)
{
    if (end->peak_memory > profile->peak_memory)
        profile->peak_memory = end->peak_memory;
    if (profile->exit_status.value == 0)
        profile->exit_status = number_integer(end->exit_status);
}

const char *profile_merge(void *context, struct job_member *member)
{
    struct profile *profile = context;
    const struct recording *recording = &member->result.recording;
    size_t ranks = profile->job.rank_count;
    if (recording->sum > LLONG_MAX - profile_total(profile))
        return "its total is too large to add";
    if (!ranks)
        adopt_head(profile, &recording->head);
    long long value = stack_totals_add(&profile->stacks, recording);
    *ARRAY_ADD(profile->by_rank, ranks) = value;
    profile->event.number.value += value;
    profile->samples += recording->samples;
    profile->event.origin = origin_merge(profile->event.origin, recording->head.origin);
    if (recording->head.uses_engine || (recording->head.origin.flags & PAPILLON_PERTURBED))
        profile->memory_origin.flags |= PAPILLON_PERTURBED;
    if (recording->has_end)
        add_end(profile, &recording->end);
    add_threads(profile, recording, member->rank);
    add_problems(profile, member);
    return NULL;
}

static void compare_ranks(struct profile *profile)
{
    struct statistics ranks = {0};
    for (size_t i = 0; i < profile->job.rank_count; i++)
        balance_add_sample(&ranks, profile->by_rank[i]);
    profile->over_ranks = balance_of(&ranks);
}

static int compare_threads(const void *first, const void *second)
{
    const struct profile_thread *a = first, *b = second;
    return (a->value < b->value) - (a->value > b->value);
}

static void sort_threads(struct profile *profile)
{
    size_t count = profile->thread_count;
    struct profile_thread *sorted = tool_allocate(count, sizeof *sorted);
    size_t *order = array_order(profile->threads, count, sizeof *sorted, compare_threads);
    for (size_t i = 0; i < count; i++)
        sorted[i] = profile->threads[order[i]];
    free(order);
    free(profile->threads);
    profile->threads = sorted;
}

void profile_finish(struct profile *profile, const char *folder)
{
    profile->graph = call_graph_make(&profile->stacks, folder, &profile->job.problems);
    stack_totals_free(&profile->stacks);
    compare_ranks(profile);
    sort_threads(profile);
    profile->event.origin.flags |= profile->job.lacks_ranks ? ORIGIN_INCOMPLETE : 0;
    profile->memory_origin.flags |= profile->event.origin.flags & ORIGIN_INCOMPLETE;
    profile->problems = problems_lines(&profile->job.problems, profile->job.names_ranks);
}

struct profile *profile_load(const char *path)
{
    struct profile *profile = tool_allocate(1, sizeof *profile);
    profile->job.path = path;
    if (!job_load(&profile->job, READ_RECORDING, profile_merge, profile)) {
        profile_free(profile);
        return NULL;
    }
    char *copy = tool_print("%s", path);
    profile_finish(profile, profile->job.is_folder ? path : dirname(copy));
    free(copy);
    return profile;
}

struct profile *profile_read(FILE *file, const char *name)
{
    struct profile *profile = tool_allocate(1, sizeof *profile);
    struct job_member member = {.path = profile->job.path = name, .result.kind = RESULT_RECORDING};
    char *failure = recording_read(&member.result.recording, file);
    if (failure || profile_merge(profile, &member)) {
        profile_free(profile);
        profile = NULL;
    } else {
        *ARRAY_ADD(profile->job.ranks, profile->job.rank_count) = 0;
        profile_finish(profile, ".");
    }
    result_free(&member.result);
    free(failure);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->series_count; i++)
        free(profile->series[i].points);
    free(profile->series);
    free(profile->threads);
    call_graph_free(&profile->graph);
    stack_totals_free(&profile->stacks);
    free(profile->by_rank);
    free(profile->problems.items);
    free(profile->command.items);
    job_free(&profile->job);
    free(profile);
}
