#include "papillon/results/result.h"

#include <errno.h>
#include <string.h>

#include "papillon/results/papi6_report.h"
#include "papillon/support/json_value.h"

static void check_version(struct scanner *scanner, const json_t *holder, int newest)
{
    const json_t *stated = json_object_get(holder, "format_version");
    struct number version = stated ? fields_read_number(stated) : number_integer(1);
    if (!(version.value >= 1))
        scanner_fail(scanner, "its format_version is not a version");
    else if (version.value > newest)
        scanner_fail(
            scanner,
            "it has format version %.0Lf, and this Papillon reads up to %d; use a newer one",
            version.value, newest);
}

/* One that cannot be read must not pass for success. */
static void check_exit_status(struct scanner *scanner, const json_t *holder)
{
    const json_t *stated = json_object_get(holder, "exit_status");
    if (stated && !json_is_null(stated) && fields_read_whole(holder, "exit_status", -1) < 0)
        scanner_fail(scanner, "its exit_status is not an exit status");
}

/* After each member, so that a newer layout is not taken for damage. */
static void check_format(const json_t *head, struct scanner *scanner)
{
    const char *format = fields_read_text(head, "format");
    if (strcmp(format, REPORT_FORMAT) == 0)
        scanner_fail(scanner, "it is the output of `papillon report`; name the results that it "
                              "was made from");
    else if (strcmp(format, STAT_FORMAT) == 0)
        check_version(scanner, head, STAT_VERSION);
    else if (strcmp(format, RECORDING_FORMAT) == 0)
        scanner_fail(scanner,
                     "it is a recording, which cannot come from a pipe, or be merged with counts");
    else if (*format)
        scanner_fail(scanner, "it has the foreign format \"%.100s\"", format);
    check_version(scanner, json_object_get(head, "papillon"), REGION_REPORT_VERSION);
}

/* A region report's threads may be huge, and are added up as they come. All other members are put
 * in `head`. */
static void read_members(struct result *result, struct scanner *scanner, json_t *head,
                         struct json_stream *copy)
{
    bool has_threads = false;
    scanner_begin(scanner);
    for (json_t *key = NULL; scanner_next(scanner, &key); check_format(head, scanner)) {
        const char *name = json_string_value(key);
        if (strcmp(name, "threads") == 0 && scanner_enter(scanner)) {
            has_threads = true;
            region_report_read_threads(&result->regions, scanner, copy);
        } else {
            json_object_set_new(head, name, scanner_value(scanner));
        }
    }
    scanner_end(scanner);
    check_exit_status(scanner, has_threads ? json_object_get(head, "papillon") : head);
    if (scanner->failure)
        return;

    if (papi6_report_is(head)) {
        has_threads = true;
        papi6_report_read_threads(&result->regions, head, scanner, copy);
    }
    if (has_threads) {
        result->kind = RESULT_REGIONS;
        region_report_read_head(&result->regions, head);
    } else if (*fields_read_text(head, "format") || json_object_get(head, "events")) {
        result->kind = RESULT_STAT;
        stat_result_read(&result->stat, head, scanner);
    } else {
        scanner_fail(scanner, "it is JSON, but neither a region report nor a result of "
                              "`papillon stat --json`");
    }
}

static struct json_stream begin_copy(char **text, size_t *size)
{
    return (struct json_stream){.file = tool_open_string(text, size), .layout = JSON_STREAM_SPACED};
}

static void end_copy(const struct json_stream *copy)
{
    if (copy->has_failed)
        tool_fail("out of memory");
    tool_close_string(copy->file);
}

static void read_and_copy(struct result *result, struct scanner *scanner, json_t *head)
{
    size_t size;
    struct json_stream copy = begin_copy(&result->every_call.threads, &size);
    json_stream_open(&copy, NULL);
    read_members(result, scanner, head, &copy);
    json_stream_close(&copy);
    end_copy(&copy);

    json_t *definitions = json_object_get(head, "event_definitions");
    if (definitions) {
        copy = begin_copy(&result->every_call.event_definitions, &size);
        json_value_put(&copy, NULL, json_incref(definitions));
        end_copy(&copy);
    }
}

static char *read_counts(struct result *result, FILE *file, bool copies_calls)
{
    struct scanner scanner = {.file = file};
    json_t *head = json_object();
    if (copies_calls)
        read_and_copy(result, &scanner, head);
    else
        read_members(result, &scanner, head, NULL);
    json_decref(head);
    return scanner.failure;
}

char *result_read(struct result *result, const char *path, enum result_reading reading)
{
    *result =
        (struct result){.kind = reading == READ_RECORDING ? RESULT_RECORDING : RESULT_REGIONS};
    FILE *file = fopen(path, "re");
    if (!file)
        return tool_print("%s", strerror(errno));
    char *failure = reading == READ_RECORDING
                        ? recording_read(&result->recording, file)
                        : read_counts(result, file, reading == READ_EVERY_CALL);
    fclose(file);
    return failure;
}

void result_free(struct result *result)
{
    region_report_free(&result->regions);
    stat_result_free(&result->stat);
    recording_free(&result->recording);
    free(result->every_call.event_definitions);
    free(result->every_call.threads);
}

const struct run_info *result_run(const struct result *result)
{
    return result->kind == RESULT_REGIONS ? &result->regions.run
           : result->kind == RESULT_STAT  ? &result->stat.run
                                          : &result->recording.head.run;
}
