/* Region reports: adds up each thread's records by call path. The order of keys does not matter,
 * since a tool may have sorted them. */
#include <math.h>

#include "papillon/results/formats.h"
#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"

#define MOST_CALLS 1e13
#define TOO_DEEP   (TREE_TOP - 1)

/* Units that PAPI's files leave out. */
static const char *const in_nanoseconds[] = {RESULT_REAL_TIME, "perf::TASK-CLOCK",
                                             "perf::CPU-CLOCK"};

struct record {
    long long id, parent_id;
    size_t name, path;
    size_t first_value, value_count;
};

struct thread {
    struct result *result;
    struct scanner *scanner;
    json_t *members; /* all but the records, unless every call is kept */
    struct tree names;
    struct record *records;
    size_t record_count;
    long double *values;
    uint32_t *columns; /* of each value */
    size_t value_count;
};

static bool is_whole(const json_t *value, long long least, long long *whole)
{
    long double number;
    if (!result_number(value, &number) || !(number >= least && number <= MOST_CALLS))
        return false;
    *whole = (long long)number;
    return *whole == number;
}

/* With reads, the value is among them. */
static const json_t *final_value(const json_t *value)
{
    return json_is_object(value) ? json_object_get(value, "region_value") : value;
}

static void take_value(struct thread *thread, const char *id, const char *key, const json_t *value)
{
    long double number;
    if (!result_number(final_value(value), &number)) {
        scanner_fail(thread->scanner, "%s of its record %s is not a number", key, id);
    } else if (isnan(number)) {
        result_note(thread->result, tool_print("%s was not finite, and is left out", key), 0);
    } else if (number != -1 || strcmp(key, "cycles") != 0) {
        size_t count = thread->value_count;
        *ARRAY_ADD(thread->columns, count) =
            (uint32_t)tree_find(&thread->result->names, TREE_TOP, key);
        *ARRAY_ADD(thread->values, thread->value_count) = number;
    }
}

static void take_record(struct thread *thread, const json_t *id, json_t *fields)
{
    struct record record = {.parent_id = -1, .first_value = thread->value_count};
    const char *name = json_string_value(json_object_get(fields, "name"));
    const json_t *parent = json_object_get(fields, "parent_region_id");
    if (!name || !is_whole(id, 0, &record.id) ||
        (parent && !is_whole(parent, -1, &record.parent_id))) {
        scanner_fail(thread->scanner, "its record %s lacks a name, a number or a parent's number",
                     json_string_value(id));
        return;
    }
    const char *key;
    json_t *value;
    json_object_foreach(fields, key, value)
    {
        if (strcmp(key, "name") != 0 && strcmp(key, "parent_region_id") != 0)
            take_value(thread, json_string_value(id), key, value);
    }
    record.name = tree_find(&thread->names, TREE_TOP, name);
    record.value_count = thread->value_count - record.first_value;
    *ARRAY_ADD(thread->records, thread->record_count) = record;
    json_object_set(json_object_get(thread->members, "regions"), json_string_value(id), fields);
}

static int compare_ids(const void *a, const void *b)
{
    const struct record *first = a, *second = b;
    return (first->id > second->id) - (first->id < second->id);
}

static long long count_calls(const struct thread *thread, const struct record *record)
{
    char id[32];
    snprintf(id, sizeof id, "%lld", record->id);
    const json_t *folded = json_object_get(json_object_get(thread->members, "folded_calls"), id);
    long long calls = 1;
    if (folded && !is_whole(folded, 1, &calls))
        scanner_fail(thread->scanner, "its record %s has no proper number of calls", id);
    return calls;
}

/* A parent comes before its children, so those before `record` have their paths. */
static size_t find_path(const struct thread *thread, const struct record *record, long long calls)
{
    struct result *result = thread->result;
    const char *name = tree_name(&thread->names, record->name);
    const struct record *parent =
        bsearch(&(struct record){.id = record->parent_id}, thread->records,
                (size_t)(record - thread->records), sizeof *record, compare_ids);
    if (!parent && record->parent_id != -1)
        result_note(result, tool_print("the parent of \"%s\" is not in the file", name), calls);
    if (!parent)
        return tree_find(&result->paths, TREE_TOP, name);
    if (parent->path != TOO_DEEP &&
        result->paths.nodes[parent->path].depth + 1 < RESULT_MOST_LEVELS)
        return tree_find(&result->paths, parent->path, name);
    result_note(result,
                tool_print("regions below level %d show only as part of those around them",
                           RESULT_MOST_LEVELS),
                calls);
    return TOO_DEEP;
}

static void add_up(struct thread *thread)
{
    struct result *result = thread->result;
    if (!thread->records)
        return;
    qsort(thread->records, thread->record_count, sizeof *thread->records, compare_ids);
    /* By path, the number of this thread's row plus one. */
    size_t *rows = tool_allocate(result->paths.count + thread->record_count, sizeof *rows);
    for (size_t i = 0; i < thread->record_count && !thread->scanner->failure; i++) {
        struct record *record = &thread->records[i];
        if (i && record[-1].id == record->id)
            scanner_fail(thread->scanner, "a thread has two records numbered %lld", record->id);
        long long calls = count_calls(thread, record);
        if ((record->path = find_path(thread, record, calls)) == TOO_DEEP)
            continue;
        if (!rows[record->path]) {
            result_add_row(result, record->path);
            rows[record->path] = result->row_count;
        }
        struct row *row = &result->rows[rows[record->path] - 1];
        if ((row->calls += calls) > (long long)MOST_CALLS)
            scanner_fail(thread->scanner, "it claims more calls than a thread can make");
        for (size_t j = record->first_value; j < record->first_value + record->value_count; j++)
            result_add_value(row, thread->columns[j], thread->values[j], calls);
    }
    free(rows);
}

static void note_losses(const struct thread *thread)
{
    const char *name, *reason;
    json_t *reasons, *count;
    json_object_foreach(json_object_get(thread->members, "lost_regions"), name, reasons)
    {
        json_object_set_new(thread->result->lost, name, json_true());
        json_object_foreach(reasons, reason, count)
        {
            long long calls;
            result_note(thread->result, tool_print("\"%s\" was left out: %s", name, reason),
                        is_whole(count, 0, &calls) ? calls : 0);
        }
    }
}

static struct thread begin_thread(struct result *result, struct scanner *scanner, const char *key)
{
    struct thread thread = {result, scanner, .members = json_object()};
    if (result->every_call) {
        json_object_set_new(thread.members, "regions", json_object());
        json_object_set(result->every_call, key, thread.members);
    }
    return thread;
}

static void end_thread(struct thread *thread)
{
    add_up(thread);
    note_losses(thread);
    json_decref(thread->members);
    tree_free(&thread->names);
    free(thread->records);
    free(thread->values);
    free(thread->columns);
}

static void read_thread(struct thread *thread)
{
    struct scanner *scanner = thread->scanner;
    bool has_regions = false, is_object = scanner_enter(scanner);
    if (!is_object)
        json_decref(scanner_value(scanner)); /* truncation is the likelier cause */
    for (json_t *key = NULL; is_object && scanner_next(scanner, &key);) {
        if (strcmp(json_string_value(key), "regions") != 0 || !scanner_enter(scanner)) {
            json_object_set_new(thread->members, json_string_value(key), scanner_value(scanner));
            continue;
        }
        has_regions = true;
        for (json_t *id = NULL; scanner_next(scanner, &id);) {
            json_t *fields = scanner_value(scanner);
            take_record(thread, id, fields);
            json_decref(fields);
        }
    }
    if (!has_regions)
        scanner_fail(scanner, "it is not a region report: a thread has no regions");
}

void records_read_threads(struct result *result, struct scanner *scanner)
{
    for (json_t *key = NULL; scanner_next(scanner, &key);) {
        struct thread thread = begin_thread(result, scanner, json_string_value(key));
        read_thread(&thread);
        end_thread(&thread);
    }
}

void records_describe(struct result *result)
{
    const json_t *ours = json_object_get(result->head, "papillon");
    const json_t *definitions = json_object_get(result->head, "event_definitions");
    result->columns = tool_allocate(result->names.count, sizeof *result->columns);
    for (size_t i = 0; i < result->names.count; i++) {
        const char *name = tree_name(&result->names, i);
        const json_t *label = json_object_get(definitions, name);
        if (!label)
            label = json_object_get(json_object_get(ours, "clocks"), name);
        struct column *column = &result->columns[i];
        column->unit = quantity_text(label, "unit");
        column->origin = quantity_origin(label);
        column->is_instant = strcmp(quantity_text(label, "type"), "instant") == 0;
        column->sharing = result_sharing(label);
        column->origin.flags |= column->sharing == SHARED_BY_NODE ? QUANTITY_SHARED : 0;
        for (size_t j = 0; j < LENGTH(in_nanoseconds); j++)
            if (strcmp(name, in_nanoseconds[j]) == 0)
                column->unit = "ns";
    }
    const json_t *dropped = json_object_get(ours, "dropped_events");
    for (size_t i = 0; i < json_array_size(dropped); i++)
        result_note_uncounted(result, json_array_get(dropped, i));
}
