#include "papillon/results/result.h"

#include <errno.h>
#include <math.h>

#include "papillon/results/formats.h"
#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"
#include "util/text.h"

enum { NEWEST_REGION_VERSION = 2, NEWEST_STAT_VERSION = 1 };

bool result_number(const json_t *value, long double *number)
{
    const char *text = json_string_value(value);
    if (text) {
        char *end;
        *number = strtold(text, &end);
        if (end == text || end[strspn(end, " ")])
            return false;
    } else if (json_is_integer(value)) {
        *number = json_integer_value(value);
    } else if (json_is_real(value)) {
        *number = json_real_value(value);
    } else {
        return false;
    }
    if (fabsl(*number) > 1e280)
        *number = NAN;
    return true;
}

enum sharing result_sharing(const json_t *label)
{
    struct text scope = text_trim(text_of(quantity_text(label, "scope")));
    return text_is(scope, "node")      ? SHARED_BY_NODE
           : text_is(scope, "process") ? SHARED_BY_PROCESS
                                       : SHARED_BY_NONE;
}

struct row *result_add_row(struct result *result, size_t path)
{
    struct row *row = ARRAY_ADD(result->rows, result->row_count);
    row->path = path;
    return row;
}

void result_add_value(struct row *row, size_t column, long double value, long long calls)
{
    while (row->width <= column)
        (void)ARRAY_ADD(row->cells, row->width);
    row->cells[column].sum += value;
    row->cells[column].latest = value;
    row->cells[column].calls += calls;
}

void result_note(struct result *result, char *text, long long calls)
{
    json_int_t before = json_integer_value(json_object_get(result->notes, text));
    json_object_set_new(result->notes, text, json_integer(before + calls));
    free(text);
}

void result_note_uncounted(struct result *result, const json_t *name_and_reason)
{
    result_note(result,
                tool_print("%s was not counted: %s", quantity_text(name_and_reason, "name"),
                           quantity_text(name_and_reason, "reason")),
                0);
}

static void check_version(struct scanner *scanner, const json_t *holder, int newest)
{
    const json_t *stated = json_object_get(holder, "format_version");
    long double version = 1;
    if (stated && !(result_number(stated, &version) && version >= 1))
        scanner_fail(scanner, "its format_version is not a version");
    else if (version > newest)
        scanner_fail(
            scanner,
            "it has format version %.0Lf, and this Papillon reads up to %d; use a newer one",
            version, newest);
}

/* After each member, so that a newer layout is not taken for damage. */
static void check_format(const struct result *result, struct scanner *scanner)
{
    const char *format = quantity_text(result->head, "format");
    if (strcmp(format, "papillon-report") == 0)
        scanner_fail(scanner, "it is the output of `papillon report`; name the results that it "
                              "was made from");
    else if (strcmp(format, "papillon-stat") == 0)
        check_version(scanner, result->head, NEWEST_STAT_VERSION);
    else if (*format)
        scanner_fail(scanner, "it has the foreign format \"%s\"", format);
    check_version(scanner, json_object_get(result->head, "papillon"), NEWEST_REGION_VERSION);
}

static long long whole_member(const json_t *object, const char *key, long long otherwise)
{
    long double number;
    bool is_good =
        result_number(json_object_get(object, key), &number) && number >= 0 && number <= INT32_MAX;
    return is_good ? (long long)number : otherwise;
}

static void read_members(struct result *result, struct scanner *scanner)
{
    bool has_threads = false;
    scanner_begin(scanner);
    for (json_t *key = NULL; scanner_next(scanner, &key); check_format(result, scanner)) {
        const char *name = json_string_value(key);
        if (strcmp(name, "threads") == 0 && scanner_enter(scanner)) {
            has_threads = true;
            records_read_threads(result, scanner);
        } else {
            json_object_set_new(result->head, name, scanner_value(scanner));
        }
    }
    scanner_end(scanner);
    if (scanner->failure)
        return;

    const json_t *head = result->head;
    result->is_stat =
        !has_threads && (*quantity_text(head, "format") || json_object_get(head, "events"));
    if (result->is_stat) {
        totals_take(result, scanner);
    } else if (has_threads) {
        records_describe(result);
    } else {
        scanner_fail(scanner, "it is JSON, but neither a region report nor a result of "
                              "`papillon stat --json`");
    }
}

char *result_read(struct result *result, const char *path, bool keeps_every_call)
{
    *result = (struct result){.head = json_object(),
                              .lost = json_object(),
                              .notes = json_object(),
                              .every_call = keeps_every_call ? json_object() : NULL};
    struct scanner scanner = {.file = fopen(path, "re")};
    if (!scanner.file)
        return tool_print("%s", strerror(errno));
    read_members(result, &scanner);
    fclose(scanner.file);

    const json_t *ours = result->is_stat ? result->head : json_object_get(result->head, "papillon");
    result->run = quantity_text(ours, "run");
    result->host = quantity_text(ours, "host");
    result->rank = whole_member(ours, "rank", RESULT_UNSTATED);
    result->job_size = whole_member(ours, "ranks", RESULT_UNSTATED);
    result->exit_status = whole_member(ours, "exit_status", 0);
    if (result->exit_status)
        result_note(result, tool_print("the command ended with status %lld", result->exit_status),
                    0);
    return scanner.failure;
}

void result_free(struct result *result)
{
    for (size_t i = 0; i < result->row_count; i++)
        free(result->rows[i].cells);
    free(result->rows);
    free(result->columns);
    tree_free(&result->paths);
    tree_free(&result->names);
    json_decref(result->head);
    json_decref(result->lost);
    json_decref(result->notes);
    json_decref(result->every_call);
}
