/* The threads are spelt in the later layout, and read as that. */
#include "papillon/results/papi6_report.h"

#include <string.h>

#include "papillon/support/json_value.h"

#define CALLS "region_count"

bool papi6_report_is(const json_t *head)
{
    return json_is_array(json_object_get(head, "threads")) && !json_object_get(head, "format") &&
           !json_object_get(head, "events");
}

static void spell_value(struct json_stream *json, const char *event, json_t *value)
{
    if (!json_is_object(value)) {
        json_value_put(json, event, json_incref(value));
        return;
    }
    const char *key;
    json_t *part;
    json_stream_open(json, event);
    json_object_foreach(value, key, part)
    {
        json_value_put(json, strcmp(key, "total") == 0 ? "region_value" : key, json_incref(part));
    }
    json_stream_close(json);
}

/* Its id is the number of those before, whose calls are in `calls`. */
static bool spell_region(struct json_stream *json, const char *name, json_t *fields, json_t *calls)
{
    char id[32];
    snprintf(id, sizeof id, "%zu", json_object_size(calls));
    if (json_object_set(calls, id, json_object_get(fields, CALLS)) != 0)
        return false;
    const char *event;
    json_t *value;
    json_stream_open(json, id);
    json_stream_string(json, "name", name);
    json_stream_string(json, "parent_region_id", "-1");
    json_object_foreach(fields, event, value)
    {
        if (strcmp(event, CALLS) != 0)
            spell_value(json, event, value);
    }
    json_stream_close(json);
    return true;
}

static bool spell_thread(struct json_stream *json, const json_t *thread)
{
    const json_t *regions = json_object_get(thread, "regions");
    json_t *calls = json_object(), *fields;
    bool is_sound = json_is_array(regions);
    const char *name;
    json_stream_open(json, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++) {
        is_sound &= json_is_object(json_array_get(regions, i));
        json_object_foreach(json_array_get(regions, i), name, fields)
        {
            is_sound &= spell_region(json, name, fields, calls);
        }
    }
    json_stream_close(json);
    json_value_put(json, "folded_calls", calls);
    return is_sound;
}

static void read_spelt(struct region_report *report, char *text, size_t size,
                       struct scanner *scanner, struct json_stream *copy)
{
    struct scanner inner = {.file = fmemopen(text, size, "r")};
    if (!inner.file)
        tool_fail("out of memory");
    scanner_begin(&inner);
    region_report_read_threads(report, &inner, copy);
    if (inner.failure)
        scanner_fail(scanner, "%s", inner.failure);
    free(inner.failure);
    fclose(inner.file);
}

void papi6_report_read_threads(struct region_report *report, const json_t *head,
                               struct scanner *scanner, struct json_stream *copy)
{
    char *text;
    size_t size;
    struct json_stream json = {tool_open_string(&text, &size), .layout = JSON_STREAM_ONE_LINE};
    const json_t *threads = json_object_get(head, "threads");
    json_stream_open(&json, NULL);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        json_stream_open(&json, intern_print("%zu", i));
        if (!spell_thread(&json, json_array_get(threads, i)))
            scanner_fail(scanner, "it is not a region report: a thread has no list of regions, "
                                  "each with its " CALLS);
        json_stream_close(&json);
    }
    json_stream_close(&json);
    if (json.has_failed)
        tool_fail("out of memory");
    tool_close_string(json.file);
    if (!scanner->failure)
        read_spelt(report, text, size, scanner, copy);
    free(text);
}
