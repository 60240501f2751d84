#include "papillon/render/report_json.h"

#include "papillon/render/flame_graph.h"

static void write_integers(struct json_stream *json, const char *key, const long long *numbers,
                           size_t count)
{
    json_stream_open_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_stream_integer(json, NULL, numbers[i]);
    json_stream_close_array(json);
}

static void begin_report(struct json_stream *json, const char *kind)
{
    json_stream_open(json, NULL);
    fields_write_format(json, REPORT_FORMAT, REPORT_VERSION);
    json_stream_string(json, "kind", kind);
}

static void write_balance(struct json_stream *json, const struct balance *balance)
{
    fields_write_number(json, "min", balance->min);
    fields_write_number(json, "mean", balance->mean);
    fields_write_number(json, "max", balance->max);
    fields_write_number(json, "imbalance", balance->imbalance);
}

/* A rank that lacks the value has null. */
static void write_by_rank(struct json_stream *json, const struct region_value *value,
                          size_t rank_count)
{
    json_stream_open_array(json, "values");
    for (size_t i = 0, next = 0; i < rank_count; i++) {
        bool is_there = next < value->by_rank_count && value->by_rank[next].position == i;
        fields_write_number(
            json, NULL, is_there ? number_of(value->by_rank[next++].value) : (struct number){0});
    }
    json_stream_close_array(json);
}

static void write_value(struct json_stream *json, const struct region_summary *summary,
                        const struct region_value *value)
{
    json_stream_open(json, NULL);
    fields_write_measurement(json, &value->measurement);
    json_stream_boolean(json, "summed", value->is_summed);
    fields_write_scope(json, value->measurement.scope);
    if (value->is_per_process)
        json_stream_boolean(json, "per_process", true);
    write_balance(json, &value->over_threads);
    fields_write_spread(json, &value->measurement.spread);
    json_stream_open(json, "ranks");
    write_balance(json, &value->over_ranks);
    if (summary->parts & SUMMARY_BY_RANK)
        write_by_rank(json, value, summary->job.rank_count);
    json_stream_close(json);
    json_stream_close(json);
}

static void write_region(struct json_stream *json, const struct region_summary *summary,
                         const struct region *region)
{
    struct strings path = region_summary_path(summary, region);
    json_stream_open(json, NULL);
    json_stream_string(json, "name", region->name);
    json_stream_integer(json, "depth", (long long)region->depth);
    fields_write_strings(json, "path", path);
    fields_write_number(json, "calls", region->calls);
    json_stream_integer(json, "thread_count", (long long)region->thread_count);
    if (region->idle_thread_count)
        json_stream_integer(json, "idle_thread_count", (long long)region->idle_thread_count);
    json_stream_integer(json, "rank_count", (long long)region->rank_count);
    json_stream_open_array(json, "values");
    for (size_t i = 0; i < region->value_count; i++)
        write_value(json, summary, &region->values[i]);
    json_stream_close_array(json);
    fields_write_metrics(json, region->metrics);
    json_stream_close(json);
    free(path.items);
}

static void write_files(struct json_stream *json, const struct region_summary *summary)
{
    json_stream_open_array(json, "files");
    for (size_t i = 0; i < summary->file_count; i++) {
        const struct copied_file *file = &summary->files[i];
        json_stream_open(json, NULL);
        json_stream_integer(json, "rank", file->rank);
        json_stream_string(json, "file", file->path);
        if (file->is_incomplete)
            json_stream_boolean(json, "incomplete", true);
        if (file->every_call.event_definitions)
            json_stream_put_encoded(json, "event_definitions", file->every_call.event_definitions);
        json_stream_put_encoded(json, "threads", file->every_call.threads);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

void report_json_write_regions(const struct region_summary *summary, enum report_reader reader,
                               struct json_stream *json)
{
    begin_report(json, "regions");
    json_stream_string(json, "source", summary->is_stat ? "stat" : "regions");
    json_stream_string(json, "title", summary->title);
    write_integers(json, "ranks", summary->job.ranks, summary->job.rank_count);
    if (summary->is_stat || summary->exit_status)
        json_stream_integer(json, "exit_status", summary->exit_status);
    fields_write_strings(json, "problems", summary->problems);
    json_stream_open_array(json, "regions");
    for (size_t i = 0; i < summary->region_count; i++) {
        struct region region = region_summary_get(summary, i);
        write_region(json, summary, &region);
        region_free(&region);
    }
    json_stream_close_array(json);
    if (summary->parts & SUMMARY_EVERY_CALL && reader == REPORT_FOR_PROGRAMS)
        write_files(json, summary);
    json_stream_close(json);
}

static void write_event(struct json_stream *json, const struct profile *profile)
{
    json_stream_open(json, "event");
    fields_write_measurement(json, &profile->event);
    json_stream_integer(json, "period", profile->period);
    json_stream_integer(json, "samples", profile->samples);
    json_stream_open(json, "ranks");
    write_balance(json, &profile->over_ranks);
    json_stream_close(json);
    json_stream_close(json);
}

static void write_cost(struct json_stream *json, struct cost cost)
{
    json_stream_integer(json, "self", cost.self);
    json_stream_integer(json, "total", cost.total);
}

static void write_functions(struct json_stream *json, const struct call_graph *graph)
{
    json_stream_open_array(json, "functions");
    for (size_t i = 0; i < graph->function_count; i++) {
        const struct function *function = &graph->functions[i];
        json_stream_open(json, NULL);
        json_stream_string(json, "name", function->name);
        json_stream_string(json, "module", function->module);
        json_stream_string(json, "file", function->file);
        fields_write_number(json, "line", number_unless_zero(function->line));
        write_cost(json, function->cost);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_lines(struct json_stream *json, const struct call_graph *graph)
{
    json_stream_open_array(json, "lines");
    for (size_t i = 0; i < graph->line_count; i++) {
        json_stream_open(json, NULL);
        json_stream_string(json, "file", graph->lines[i].file);
        json_stream_integer(json, "line", graph->lines[i].line);
        json_stream_string(json, "function", graph->lines[i].function);
        json_stream_integer(json, "self", graph->lines[i].self);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_calls(struct json_stream *json, const struct call_graph *graph)
{
    json_stream_open_array(json, "calls");
    for (size_t i = 0; i < graph->call_count; i++) {
        const struct call *call = &graph->calls[i];
        json_stream_open(json, NULL);
        fields_write_number(json, "caller",
                            call->caller == TREE_TOP ? (struct number){0}
                                                     : number_integer((long long)call->caller));
        json_stream_integer(json, "function", (long long)call->function);
        write_cost(json, call->cost);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_threads(struct json_stream *json, const struct profile *profile)
{
    json_stream_open_array(json, "threads");
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct profile_thread *thread = &profile->threads[i];
        json_stream_open(json, NULL);
        fields_write_number(json, "rank", thread->rank);
        json_stream_integer(json, "pid", thread->pid);
        json_stream_integer(json, "tid", thread->tid);
        json_stream_string(json, "name", thread->name);
        json_stream_integer(json, "value", thread->value);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_series(struct json_stream *json, const struct memory_series *series)
{
    const struct profile_thread *thread = &series->first_thread;
    char *label = thread->rank.kind ? tool_print("rank %.0Lf: %s (%d)", thread->rank.value,
                                                 thread->name, thread->pid)
                                    : tool_print("%s (%d)", thread->name, thread->pid);
    json_stream_open(json, NULL);
    fields_write_number(json, "rank", thread->rank);
    json_stream_integer(json, "pid", thread->pid);
    json_stream_string(json, "name", thread->name);
    json_stream_string(json, "label", label);
    json_stream_open_array(json, "points");
    for (size_t i = 0; i < series->point_count; i++)
        write_integers(json, NULL, (long long[]){series->points[i].ms, series->points[i].bytes}, 2);
    json_stream_close_array(json);
    json_stream_close(json);
    free(label);
}

static void write_memory(struct json_stream *json, const struct profile *profile)
{
    json_stream_open(json, "memory");
    json_stream_string(json, "unit", "bytes");
    fields_write_number(json, "peak", number_unless_zero(profile->peak_memory));
    json_stream_open_array(json, "series");
    for (size_t i = 0; i < profile->series_count; i++)
        write_series(json, &profile->series[i]);
    json_stream_close_array(json);
    fields_write_origin(json, profile->memory_origin);
    json_stream_close(json);
}

void report_json_write_profile(const struct profile *profile, enum report_reader reader,
                               struct json_stream *json)
{
    begin_report(json, "profile");
    json_stream_string(json, "title", profile->title);
    fields_write_strings(json, "command", profile->command);
    write_integers(json, "ranks", profile->job.ranks, profile->job.rank_count);
    fields_write_number(json, "exit_status", profile->exit_status);
    fields_write_strings(json, "problems", profile->problems);
    write_event(json, profile);
    write_integers(json, "by_rank", profile->by_rank, profile->job.rank_count);
    write_functions(json, &profile->graph);
    write_lines(json, &profile->graph);
    write_threads(json, profile);
    if (reader == REPORT_FOR_PROGRAMS)
        write_calls(json, &profile->graph);
    write_memory(json, profile);
    if (reader == REPORT_FOR_PAGE)
        flame_graph_write_tree(profile, json, "flame");
    json_stream_close(json);
}
