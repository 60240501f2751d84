#include "papillon/analysis/region_summary.h"

#include <string.h>

#include "papillon/analysis/idle_threads.h"
#include "papillon/groups/metrics.h"

/* Where each rank has regions of its own, the gaps in the lists by rank would grow as the square of
 * the ranks. */
enum { MOST_GAPS = 10000000 };

/* All results of `stat` are one region, even if the ranks ran different commands. */
static const char *merge_member(void *context, struct job_member *member)
{
    struct region_summary *summary = context;
    struct result *result = &member->result;
    summary->is_stat = result->kind == RESULT_STAT;
    if (summary->is_stat) {
        idle_threads_mark(&result->stat.breakdown);
        result->regions = stat_result_as_regions(&result->stat);
    }
    region_totals_add(&summary->totals, &result->regions, member->rank, summary->is_stat);
    if (!summary->exit_status)
        summary->exit_status = result->regions.exit_status;
    if (summary->parts & SUMMARY_EVERY_CALL) {
        *ARRAY_ADD(summary->files, summary->file_count) = (struct copied_file){
            member->rank, intern(member->path), result->every_call, result->regions.is_incomplete};
        result->every_call = (struct every_call){0};
    }
    return NULL;
}

static size_t count_gaps(const struct region_totals *totals)
{
    size_t gaps = 0;
    for (size_t i = 0; i < totals->paths.count; i++)
        for (size_t j = 0; j < totals->regions[i].width; j++)
            if (totals->regions[i].events[j].ranks.count)
                gaps += totals->rank_count - totals->regions[i].events[j].ranks.count;
    return gaps;
}

static void finish(struct region_summary *summary)
{
    struct job *job = &summary->job;
    region_totals_tell_differences(&summary->totals);
    if (summary->parts & SUMMARY_BY_RANK && count_gaps(&summary->totals) > MOST_GAPS) {
        summary->parts &= ~(unsigned)SUMMARY_BY_RANK;
        problems_add(&job->problems,
                     "the ranks have too few regions in common for a list of each rank's values");
    }
    summary->problems = problems_lines(&job->problems, job->names_ranks);
    summary->region_count = summary->totals.paths.count;
    summary->order = path_tree_order(&summary->totals.paths);
    if (summary->parts & SUMMARY_METRICS && summary->region_count)
        metrics_warn_of_faults();
}

struct region_summary *region_summary_load(const char *path, unsigned parts)
{
    struct region_summary *summary = tool_allocate(1, sizeof *summary);
    *summary = (struct region_summary){
        .title = intern(path),
        .parts = parts,
        .job.path = path,
        .totals = {.keeps_by_rank = parts & SUMMARY_BY_RANK, .problems = &summary->job.problems}};
    enum result_reading reading = parts & SUMMARY_EVERY_CALL ? READ_EVERY_CALL : READ_COUNTS;
    if (!job_load(&summary->job, reading, merge_member, summary)) {
        region_summary_free(summary);
        return NULL;
    }
    finish(summary);
    return summary;
}

void region_summary_free(struct region_summary *summary)
{
    if (!summary)
        return;
    for (size_t i = 0; i < summary->file_count; i++) {
        free(summary->files[i].every_call.event_definitions);
        free(summary->files[i].every_call.threads);
    }
    free(summary->files);
    free(summary->order);
    free(summary->problems.items);
    region_totals_free(&summary->totals);
    job_free(&summary->job);
    free(summary);
}

static struct region_value value_of(const struct region_summary *summary,
                                    const struct region_event *event,
                                    const struct event_total *total)
{
    bool is_summed = !event->is_instant && !event->is_peak;
    return (struct region_value){
        .measurement = {.name = event->name,
                        .unit = event->unit,
                        .number = number_of(is_summed ? total->total : total->ranks.max),
                        .origin = total->origin,
                        .scope = event->scope,
                        .device = event->device,
                        .span_ns = event->span_ns,
                        .spread =
                            summary->job.rank_count == 1 ? event->spread : (struct spread){0}},
        .is_summed = is_summed,
        .is_per_process = event->is_peak,
        .over_threads = balance_of(&total->threads),
        .over_ranks = balance_of(&total->ranks),
        .by_rank = total->by_rank,
        .by_rank_count = total->by_rank ? total->ranks.count : 0};
}

/* For a value of the node's in a region, whose calls took `time`. */
static void add_span(struct measurement *measurement, const struct region_value *time,
                     const struct region_total *region, long long reading_ns)
{
    measurement->origin.flags |=
        measurement_coarseness(measurement, time->measurement.number.value / region->calls);
    long double span_ns = time->over_threads.max.value + reading_ns * region->calls / region->rows;
    if (reading_ns && !(time->measurement.origin.flags & PAPILLON_PERTURBED) && span_ns > 0 &&
        span_ns < 0x1p63L)
        measurement->span_ns = (long long)span_ns;
}

static void add_spans(const struct region_totals *totals, struct region *region)
{
    const struct region_total *own = &totals->regions[region->path];
    struct region_value *value = region->values, *end = value + region->value_count, *time = value;
    while (time < end && strcmp(time->measurement.name, REGION_REAL_TIME) != 0)
        time++;
    for (size_t i = 0; time < end && own->rows && i < own->width; i++)
        if (own->events[i].ranks.count)
            add_span(&value++->measurement, time, own,
                     totals->events.items[i].as_first_seen.reading_ns);
}

static void add_values(const struct region_summary *summary, struct region *region)
{
    const struct region_totals *totals = &summary->totals;
    const struct region_total *own = &totals->regions[region->path];
    bool lacks_calls = summary->job.lacks_ranks || totals->is_incomplete ||
                       MAP_HAS(totals->lost, name, region->name);
    region->values = tool_allocate(own->width, sizeof *region->values);
    for (size_t i = 0; i < own->width; i++) {
        if (!own->events[i].ranks.count)
            continue;
        struct region_value *value = &region->values[region->value_count++];
        *value = value_of(summary, &totals->events.items[i].as_first_seen, &own->events[i]);
        size_t rows = value->measurement.device ? own->events[i].own_rows : own->rows;
        if (lacks_calls || own->events[i].whole_rows < rows)
            value->measurement.origin.flags |= ORIGIN_INCOMPLETE;
    }
    add_spans(totals, region);
}

/* Without `has_time`, it leaves out the metrics that need a region's real time. That is the slowest
 * thread's. */
static struct metrics work_out(const struct region_summary *summary, const struct region *region,
                               bool has_time)
{
    struct measurements inputs = {tool_allocate(region->value_count, sizeof *inputs.items), 0};
    for (size_t i = 0; i < region->value_count; i++) {
        const struct region_value *value = &region->values[i];
        /* A region's "cycles" is elapsed time at the nominal frequency, not the event. */
        if (!summary->is_stat && strcmp(value->measurement.name, "cycles") == 0)
            continue;
        if (has_time && strcmp(value->measurement.name, REGION_REAL_TIME) == 0)
            inputs.items[inputs.count++] =
                (struct measurement){intern(MEASUREMENT_ELAPSED_TIME), intern("ns"),
                                     value->over_threads.max, .origin = value->measurement.origin};
        else if (value->is_summed || value->is_per_process)
            inputs.items[inputs.count++] = value->measurement;
    }
    struct metrics metrics = metrics_of(inputs);
    free(inputs.items);
    return metrics;
}

static bool is_among(const struct metric *metric, struct metrics list)
{
    const struct measurement *own = &metric->measurement;
    for (size_t i = 0; i < list.count; i++) {
        const struct measurement *other = &list.items[i].measurement;
        if (own->name == other->name && own->number.value == other->number.value &&
            own->origin.provenance == other->origin.provenance &&
            own->origin.flags == other->origin.flags && own->unit == other->unit &&
            metric->formula == list.items[i].formula && metric->group == list.items[i].group)
            return true;
    }
    return false;
}

/* The files do not tell when each thread ran, so a metric that rests on a guess says so. */
static void add_metrics(const struct region_summary *summary, struct region *region)
{
    region->metrics = work_out(summary, region, true);
    if (region->thread_count <= region->rank_count)
        return;
    struct metrics certain = work_out(summary, region, false);
    for (size_t i = 0; i < region->metrics.count; i++) {
        struct metric *metric = &region->metrics.items[i];
        if (!is_among(metric, certain))
            metric->measurement.name = intern_print("%s (if parallel)", metric->measurement.name);
    }
    free(certain.items);
}

struct region region_summary_get(const struct region_summary *summary, size_t number)
{
    size_t path = summary->order[number];
    const struct region_total *total = &summary->totals.regions[path];
    struct region region = {.name = summary->totals.paths.items[path].key.name,
                            .path = path,
                            .depth = summary->totals.paths.items[path].depth,
                            .calls = number_of(total->calls),
                            .thread_count = total->threads,
                            .idle_thread_count = total->idle_threads,
                            .rank_count = total->ranks};
    add_values(summary, &region);
    if (summary->parts & SUMMARY_METRICS)
        add_metrics(summary, &region);
    return region;
}

void region_free(struct region *region)
{
    free(region->values);
    free(region->metrics.items);
}

struct strings region_summary_path(const struct region_summary *summary,
                                   const struct region *region)
{
    struct strings names = {tool_allocate(region->depth + 1, sizeof *names.items),
                            region->depth + 1};
    size_t path = region->path;
    for (size_t i = names.count; i-- > 0; path = summary->totals.paths.items[path].key.parent)
        names.items[i] = summary->totals.paths.items[path].key.name;
    return names;
}
