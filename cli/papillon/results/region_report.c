/* The order of keys does not matter, since a tool may have sorted them. */
#include "papillon/results/region_report.h"

#include <string.h>

#include "papillon/support/json_value.h"
#include "util/text.h"

#define MOST_CALLS 1e13
#define TOO_DEEP   (TREE_TOP - 1)

/* Units that PAPI's files leave out. */
static const char *const in_nanoseconds[] = {REGION_REAL_TIME, "perf::TASK-CLOCK",
                                             "perf::CPU-CLOCK"};

struct region_row *region_report_add_row(struct region_report *report, size_t path)
{
    struct region_row *row = ARRAY_ADD(report->rows, report->row_count);
    row->path = path;
    return row;
}

void region_report_add_value(const struct region_report *report, struct region_row *row,
                             size_t event, long double value, long long calls)
{
    if (event >= row->width)
        ARRAY_WIDEN(row->cells, row->width, report->events.count);
    report->events.items[event].has_negative |= value < 0;
    row->cells[event].sum += value;
    row->cells[event].weighted += (double)(value * calls);
    row->cells[event].latest = value;
    row->cells[event].calls += calls;
}

void region_report_add_uncounted(struct region_report *report, const char *event,
                                 const char *reason)
{
    problems_add(&report->problems, "%s was not counted: %s", event, reason);
}

void region_report_free(struct region_report *report)
{
    for (size_t i = 0; i < report->row_count; i++)
        free(report->rows[i].cells);
    free(report->rows);
    free(report->run.command.items);
    free(report->lost_regions.items);
    MAP_FREE(report->events);
    MAP_FREE(report->paths);
    problems_free(&report->problems);
}

/* One call of a region, or several that were folded. */
struct record {
    long long id, parent_id;
    const char *name;
    size_t path;
    size_t first_value, value_count;
};

/* A thread's records are kept until its end, since their parents and their numbers of calls may
 * come after them. */
struct thread {
    json_t *members; /* all but the records */
    size_t first_row;
    struct record *records;
    size_t record_count;
    long double *values;
    uint32_t *events; /* of each value */
    size_t value_count;
};

struct reader {
    struct region_report *report;
    struct scanner *scanner;
    struct json_stream *copy;
    struct thread thread;
    size_t *latest_rows, path_count; /* by path, the number of its latest row plus one */
};

static bool is_whole(const json_t *value, long long least, long long *whole)
{
    struct number number = fields_read_number(value);
    if (!number.kind || !(number.value >= least && number.value <= MOST_CALLS))
        return false;
    *whole = (long long)number.value;
    return *whole == number.value;
}

/* With reads, the value is among them. */
static const json_t *final_value(const json_t *value)
{
    return json_is_object(value) ? json_object_get(value, "region_value") : value;
}

static void take_value(struct reader *reader, const char *id, const char *key, const json_t *value)
{
    struct thread *thread = &reader->thread;
    struct number number = fields_read_number(final_value(value));
    if (!number.kind) {
        scanner_fail(reader->scanner, "%s of its record %s is not a number", key, id);
    } else if (isnan(number.value)) {
        problems_add(&reader->report->problems, "%s was not finite, and is left out", key);
        MAP_ITEM(reader->report->events, name, intern(key))->has_non_finite = true;
    } else if (number.value != -1 || strcmp(key, "cycles") != 0) {
        size_t count = thread->value_count;
        *ARRAY_ADD(thread->events, count) =
            (uint32_t)MAP_NUMBER(reader->report->events, name, intern(key));
        *ARRAY_ADD(thread->values, thread->value_count) = number.value;
    }
}

static void take_record(struct reader *reader, const json_t *id, json_t *fields)
{
    struct thread *thread = &reader->thread;
    struct record record = {.parent_id = -1,
                            .name = intern(json_string_value(json_object_get(fields, "name"))),
                            .first_value = thread->value_count};
    const json_t *parent = json_object_get(fields, "parent_region_id");
    if (!record.name || !is_whole(id, 0, &record.id) ||
        (parent && !is_whole(parent, -1, &record.parent_id))) {
        scanner_fail(reader->scanner, "its record %s lacks a name, a number or a parent's number",
                     json_string_value(id));
        return;
    }
    const char *key;
    json_t *value;
    json_object_foreach(fields, key, value)
    {
        if (strcmp(key, "name") != 0 && strcmp(key, "parent_region_id") != 0)
            take_value(reader, json_string_value(id), key, value);
    }
    record.value_count = thread->value_count - record.first_value;
    *ARRAY_ADD(thread->records, thread->record_count) = record;
    if (reader->copy)
        json_value_put(reader->copy, json_string_value(id), json_incref(fields));
}

static int compare_ids(const void *a, const void *b)
{
    const struct record *first = a, *second = b;
    return (first->id > second->id) - (first->id < second->id);
}

static long long count_calls(const struct reader *reader, const struct record *record)
{
    char id[32];
    snprintf(id, sizeof id, "%lld", record->id);
    const json_t *folded =
        json_object_get(json_object_get(reader->thread.members, "folded_calls"), id);
    long long calls = 1;
    if (folded && !is_whole(folded, 1, &calls))
        scanner_fail(reader->scanner, "its record %s has no proper number of calls", id);
    return calls;
}

/* A parent comes before its children, so those before `record` have their paths. */
static size_t find_path(const struct reader *reader, const struct record *record, long long calls)
{
    struct region_report *report = reader->report;
    const struct record *first = reader->thread.records;
    const struct record *parent = bsearch(&(struct record){.id = record->parent_id}, first,
                                          (size_t)(record - first), sizeof *record, compare_ids);
    if (!parent && record->parent_id != -1)
        problems_add(&report->problems, "the parent of \"%s\" is not in the file", record->name)
            ->calls += calls;
    if (!parent)
        return path_tree_find(&report->paths, TREE_TOP, record->name);
    if (parent->path != TOO_DEEP &&
        report->paths.items[parent->path].depth + 1 < REGION_MOST_LEVELS)
        return path_tree_find(&report->paths, parent->path, record->name);
    problems_add(&report->problems, "regions below level %d show only as part of those around them",
                 REGION_MOST_LEVELS)
        ->calls += calls;
    return TOO_DEEP;
}

static struct region_row *find_row(struct reader *reader, size_t path)
{
    while (reader->path_count <= path)
        (void)ARRAY_ADD(reader->latest_rows, reader->path_count);
    if (reader->latest_rows[path] <= reader->thread.first_row) {
        region_report_add_row(reader->report, path);
        reader->latest_rows[path] = reader->report->row_count;
    }
    return &reader->report->rows[reader->latest_rows[path] - 1];
}

static void add_up_records(struct reader *reader)
{
    const struct thread *thread = &reader->thread;
    if (!thread->records)
        return;
    qsort(thread->records, thread->record_count, sizeof *thread->records, compare_ids);
    for (size_t i = 0; i < thread->record_count && !reader->scanner->failure; i++) {
        struct record *record = &thread->records[i];
        if (i && record[-1].id == record->id)
            scanner_fail(reader->scanner, "a thread has two records numbered %lld", record->id);
        long long calls = count_calls(reader, record);
        if ((record->path = find_path(reader, record, calls)) == TOO_DEEP)
            continue;
        struct region_row *row = find_row(reader, record->path);
        if ((row->calls += calls) > (long long)MOST_CALLS)
            scanner_fail(reader->scanner, "it claims more calls than a thread can make");
        for (size_t j = record->first_value; j < record->first_value + record->value_count; j++)
            region_report_add_value(reader->report, row, thread->events[j], thread->values[j],
                                    calls);
    }
}

static void take_losses(struct region_report *report, json_t *lost_regions)
{
    const char *name, *reason;
    json_t *reasons, *count;
    json_object_foreach(lost_regions, name, reasons)
    {
        strings_add(&report->lost_regions, name);
        json_object_foreach(reasons, reason, count)
        {
            long long calls;
            problems_add(&report->problems, "\"%s\" was left out: %s", name, reason)->calls +=
                is_whole(count, 0, &calls) ? calls : 0;
        }
    }
}

static void read_thread(struct reader *reader)
{
    struct scanner *scanner = reader->scanner;
    bool has_regions = false, is_object = scanner_enter(scanner);
    if (!is_object)
        json_decref(scanner_value(scanner)); /* truncation is the likelier cause */
    for (json_t *key = NULL; is_object && scanner_next(scanner, &key);) {
        if (strcmp(json_string_value(key), "regions") != 0 || !scanner_enter(scanner)) {
            json_object_set_new(reader->thread.members, json_string_value(key),
                                scanner_value(scanner));
            continue;
        }
        has_regions = true;
        for (json_t *id = NULL; scanner_next(scanner, &id);) {
            json_t *fields = scanner_value(scanner);
            take_record(reader, id, fields);
            json_decref(fields);
        }
    }
    if (!has_regions)
        scanner_fail(scanner, "it is not a region report: a thread has no regions");
}

static void begin_thread(struct reader *reader, const char *key)
{
    reader->thread =
        (struct thread){.members = json_object(), .first_row = reader->report->row_count};
    if (reader->copy) {
        json_stream_open(reader->copy, key);
        json_stream_open(reader->copy, "regions");
    }
}

static void finish_copy(struct json_stream *copy, json_t *members)
{
    const char *key;
    json_t *value;
    json_stream_close(copy);
    json_object_foreach(members, key, value)
    {
        json_value_put(copy, key, json_incref(value));
    }
    json_stream_close(copy);
}

static void end_thread(struct reader *reader)
{
    struct thread *thread = &reader->thread;
    add_up_records(reader);
    take_losses(reader->report, json_object_get(thread->members, "lost_regions"));
    if (reader->copy)
        finish_copy(reader->copy, thread->members);
    json_decref(thread->members);
    free(thread->records);
    free(thread->values);
    free(thread->events);
}

void region_report_read_threads(struct region_report *report, struct scanner *scanner,
                                struct json_stream *copy)
{
    struct reader reader = {.report = report, .scanner = scanner, .copy = copy};
    for (json_t *key = NULL; scanner_next(scanner, &key);) {
        begin_thread(&reader, json_string_value(key));
        read_thread(&reader);
        end_thread(&reader);
    }
    free(reader.latest_rows);
}

static void define_event(struct region_event *event, const json_t *definition)
{
    event->unit = fields_read_text(definition, "unit");
    event->origin = fields_read_origin(definition);
    struct text type = text_trim(text_of(fields_read_text(definition, "type")));
    event->is_average = text_is(type, "region-average");
    event->is_instant = event->is_average || text_is(type, "instant");
    event->scope = fields_read_scope(definition);
    event->device = fields_read_device(definition);
    event->origin.flags |= event->scope == SCOPE_NODE ? ORIGIN_SHARED : 0;
    for (size_t i = 0; i < LENGTH(in_nanoseconds); i++)
        if (strcmp(event->name, in_nanoseconds[i]) == 0)
            event->unit = intern("ns");
}

void region_report_read_head(struct region_report *report, const json_t *head)
{
    const json_t *ours = json_object_get(head, "papillon");
    report->run = fields_read_run(ours);
    report->exit_status = fields_read_whole(ours, "exit_status", 0);
    const json_t *incomplete = json_object_get(ours, "incomplete");
    report->is_incomplete = incomplete && !json_is_false(incomplete);
    if (report->is_incomplete)
        problems_add(&report->problems,
                     "the report is incomplete: the program was killed, ended without calling "
                     "exit, or is still running");
    for (size_t i = 0; i < report->events.count; i++) {
        struct region_event *event = &report->events.items[i];
        const json_t *definition =
            json_object_get(json_object_get(head, "event_definitions"), event->name);
        define_event(event, definition
                                ? definition
                                : json_object_get(json_object_get(ours, "clocks"), event->name));
        if (event->scope == SCOPE_NODE)
            event->reading_ns = fields_read_time(ours, "reading_ns");
    }
    const json_t *dropped = json_object_get(ours, "dropped_events");
    for (size_t i = 0; i < json_array_size(dropped); i++)
        region_report_add_uncounted(report, fields_read_text(json_array_get(dropped, i), "name"),
                                    fields_read_text(json_array_get(dropped, i), "reason"));
}
