#include "papillon/results/stat_result.h"

void uncounted_events_add(struct uncounted_events *list, const char *name, const char *reason)
{
    struct uncounted_event event = {intern(name), intern(reason)};
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].name == event.name && list->items[i].reason == event.reason)
            return;
    *ARRAY_ADD(list->items, list->count) = event;
}

static void write_measurements(struct json_stream *json, const char *key, struct measurements list)
{
    json_stream_open_array(json, key);
    for (size_t i = 0; i < list.count; i++) {
        json_stream_open(json, NULL);
        fields_write_measurement(json, &list.items[i]);
        fields_write_scope(json, list.items[i].scope);
        if (list.items[i].device)
            json_stream_string(json, "device", list.items[i].device);
        if (list.items[i].span_ns)
            json_stream_integer(json, "span_ns", list.items[i].span_ns);
        fields_write_spread(json, &list.items[i].spread);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_threads(struct json_stream *json, const struct stat_breakdown *breakdown)
{
    json_stream_open_array(json, "threads");
    for (size_t i = 0; i < breakdown->thread_count; i++) {
        const struct stat_thread *thread = &breakdown->threads[i];
        json_stream_open(json, NULL);
        json_stream_integer(json, "pid", thread->pid);
        json_stream_integer(json, "tid", thread->tid);
        json_stream_string(json, "name", thread->name);
        write_measurements(json, "events", thread->events);
        fields_write_metrics(json, thread->metrics);
        if (thread->work.count)
            write_measurements(json, "work", thread->work);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_intervals(struct json_stream *json, const struct stat_breakdown *breakdown)
{
    json_stream_open_array(json, "intervals");
    for (size_t i = 0; i < breakdown->interval_count; i++) {
        json_stream_open(json, NULL);
        json_stream_integer(json, "end_ns", breakdown->intervals[i].end_ns);
        write_measurements(json, "events", breakdown->intervals[i].events);
        fields_write_metrics(json, breakdown->intervals[i].metrics);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_uncounted(struct json_stream *json, struct uncounted_events list)
{
    json_stream_open_array(json, "unavailable");
    for (size_t i = 0; i < list.count; i++) {
        json_stream_open(json, NULL);
        json_stream_string(json, "name", list.items[i].name);
        json_stream_string(json, "reason", list.items[i].reason);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

void stat_result_write(const struct stat_result *result, struct json_stream *json)
{
    json_stream_open(json, NULL);
    fields_write_format(json, STAT_FORMAT, STAT_VERSION);
    fields_write_run(json, &result->run);
    json_stream_integer(json, "runs", result->runs);
    json_stream_integer(json, "exit_status", result->exit_status);
    write_measurements(json, "events", result->events);
    write_measurements(json, "resources", result->resources);
    fields_write_metrics(json, result->metrics);
    if (result->breakdown.has_threads)
        write_threads(json, &result->breakdown);
    if (result->breakdown.has_intervals)
        write_intervals(json, &result->breakdown);
    if (result->breakdown.start_up.count)
        write_measurements(json, "start_up", result->breakdown.start_up);
    if (result->breakdown.caches)
        json_stream_string(json, "caches", result->breakdown.caches);
    write_uncounted(json, result->uncounted);
    fields_write_strings(json, "problems", result->problems);
    json_stream_close(json);
}

static struct measurements read_measurements(const json_t *holder, const char *key,
                                             struct scanner *scanner)
{
    struct measurements list = {0};
    const json_t *entries = json_object_get(holder, key);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        struct measurement read = {.name = fields_read_text(entry, "name"),
                                   .unit = fields_read_text(entry, "unit"),
                                   .number = fields_read_number(json_object_get(entry, "value")),
                                   .origin = fields_read_origin(entry),
                                   .scope = fields_read_scope(entry),
                                   .device = fields_read_device(entry),
                                   .span_ns = fields_read_time(entry, "span_ns"),
                                   .spread = fields_read_spread(entry)};
        if (!*read.name || !read.number.kind || isnan(read.number.value))
            scanner_fail(scanner, "entry %zu of its %s lacks a name or a number", i + 1, key);
        *ARRAY_ADD(list.items, list.count) = read;
    }
    return list;
}

static void read_threads(struct stat_breakdown *breakdown, const json_t *threads,
                         struct scanner *scanner)
{
    breakdown->has_threads = json_is_array(threads);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        *ARRAY_ADD(breakdown->threads, breakdown->thread_count) =
            (struct stat_thread){.pid = (int)fields_read_whole(thread, "pid", 0),
                                 .tid = (int)fields_read_whole(thread, "tid", 0),
                                 .name = fields_read_text(thread, "name"),
                                 .events = read_measurements(thread, "events", scanner),
                                 .work = read_measurements(thread, "work", scanner)};
    }
}

void stat_result_read(struct stat_result *result, const json_t *object, struct scanner *scanner)
{
    if (!json_is_array(json_object_get(object, "events")))
        scanner_fail(scanner, "it has no array of events");
    result->run = fields_read_run(object);
    result->runs = fields_read_whole(object, "runs", 1);
    result->exit_status = fields_read_whole(object, "exit_status", 0);
    result->events = read_measurements(object, "events", scanner);
    result->resources = read_measurements(object, "resources", scanner);
    read_threads(&result->breakdown, json_object_get(object, "threads"), scanner);
    const json_t *uncounted = json_object_get(object, "unavailable");
    for (size_t i = 0; i < json_array_size(uncounted); i++)
        *ARRAY_ADD(result->uncounted.items, result->uncounted.count) =
            (struct uncounted_event){fields_read_text(json_array_get(uncounted, i), "name"),
                                     fields_read_text(json_array_get(uncounted, i), "reason")};
    result->problems = fields_read_strings(json_object_get(object, "problems"));
}

static void add_to_row(struct region_report *report, struct region_row *row,
                       struct measurements list, bool are_peaks)
{
    for (size_t i = 0; i < list.count; i++) {
        const struct measurement *each = &list.items[i];
        size_t event = MAP_NUMBER(report->events, name, each->name);
        if (!report->events.items[event].unit)
            report->events.items[event] = (struct region_event){
                .name = each->name,
                .unit = each->unit,
                .origin = each->origin,
                .scope = each->scope,
                .device = each->device,
                .span_ns = each->span_ns,
                .is_peak = are_peaks || (each->origin.flags & (ORIGIN_GREATEST | ORIGIN_MEAN)),
                .spread = each->spread};
        if (event >= row->width || !row->cells[event].calls) /* it may have been named twice */
            region_report_add_value(report, row, event, each->number.value, 1);
    }
}

struct region_report stat_result_as_regions(const struct stat_result *result)
{
    struct region_report report = {.run = result->run, .exit_status = result->exit_status};
    report.run.command = (struct strings){0};
    char *command = strings_join(result->run.command, " ");
    size_t path = path_tree_find(&report.paths, TREE_TOP, intern(*command ? command : "command"));
    free(command);

    struct region_row *totals = region_report_add_row(&report, path);
    totals->is_process = true;
    totals->calls = 1;
    add_to_row(&report, totals, result->events, false);
    add_to_row(&report, totals, result->resources, true);
    for (size_t i = 0; i < result->breakdown.thread_count; i++) {
        struct region_row *row = region_report_add_row(&report, path);
        row->is_idle = result->breakdown.threads[i].is_idle;
        add_to_row(&report, row, result->breakdown.threads[i].events, false);
    }

    for (size_t i = 0; i < result->uncounted.count; i++)
        region_report_add_uncounted(&report, result->uncounted.items[i].name,
                                    result->uncounted.items[i].reason);
    for (size_t i = 0; i < result->problems.count; i++)
        problems_add(&report.problems, "%s", result->problems.items[i]);
    return report;
}

void stat_breakdown_free(struct stat_breakdown *breakdown)
{
    for (size_t i = 0; i < breakdown->thread_count; i++) {
        free(breakdown->threads[i].events.items);
        free(breakdown->threads[i].metrics.items);
        free(breakdown->threads[i].work.items);
    }
    for (size_t i = 0; i < breakdown->interval_count; i++) {
        free(breakdown->intervals[i].events.items);
        free(breakdown->intervals[i].metrics.items);
    }
    free(breakdown->threads);
    free(breakdown->intervals);
    free(breakdown->start_up.items);
    *breakdown = (struct stat_breakdown){0};
}

void stat_result_free(struct stat_result *result)
{
    free(result->run.command.items);
    free(result->events.items);
    free(result->resources.items);
    free(result->metrics.items);
    stat_breakdown_free(&result->breakdown);
    free(result->uncounted.items);
    free(result->problems.items);
}
