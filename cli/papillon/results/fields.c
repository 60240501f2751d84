#include "papillon/results/fields.h"

#include <stdint.h>
#include <string.h>

#include "util/text.h"

#define LARGEST_ADDABLE 1e280

static const char *const scope_words[] = {[SCOPE_PROCESS] = "process", [SCOPE_NODE] = "node"};

static bool is_word(const json_t *value, const char *word)
{
    return json_is_string(value) && text_is(text_trim(text_of(json_string_value(value))), word);
}

const char *fields_read_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return intern(text ? text : "");
}

static struct number parse_number(const char *text)
{
    char *end;
    long double value = strtold(text, &end);
    if (end == text || end[strspn(end, " ")])
        return (struct number){0};
    bool is_integer = number_of(value).kind == NUMBER_INTEGER;
    return (struct number){value, is_integer ? NUMBER_INTEGER : NUMBER_REAL};
}

struct number fields_read_number(const json_t *value)
{
    struct number number = json_is_string(value)    ? parse_number(json_string_value(value))
                           : json_is_integer(value) ? number_integer(json_integer_value(value))
                           : json_is_real(value)    ? number_real(json_real_value(value))
                                                    : (struct number){0};
    if (fabsl(number.value) > LARGEST_ADDABLE)
        number.value = NAN;
    return number;
}

long long fields_read_whole(const json_t *object, const char *key, long long otherwise)
{
    struct number number = fields_read_number(json_object_get(object, key));
    bool is_good = number.kind && number.value >= 0 && number.value <= INT32_MAX;
    return is_good ? (long long)number.value : otherwise;
}

struct strings fields_read_strings(const json_t *array)
{
    struct strings strings = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            strings_add(&strings, json_string_value(json_array_get(array, i)));
    return strings;
}

papillon_origin_t fields_read_origin(const json_t *object)
{
    papillon_origin_t origin = {0};
    const json_t *provenance = json_object_get(object, "provenance");
    for (papillon_provenance_t known = PAPILLON_HARDWARE; known <= PAPILLON_REPORTED; known++)
        if (is_word(provenance, origin_provenance_word(known)))
            origin.provenance = known;
    const json_t *words = json_object_get(object, "flags");
    for (size_t i = 0; i < json_array_size(words); i++)
        for (const struct origin_flag *row = origin_flags; row->word; row++)
            origin.flags |= is_word(json_array_get(words, i), row->word) ? row->flag : 0;
    return origin;
}

enum scope fields_read_scope(const json_t *object)
{
    for (enum scope scope = SCOPE_PROCESS; scope <= SCOPE_NODE; scope++)
        if (is_word(json_object_get(object, "scope"), scope_words[scope]))
            return scope;
    return SCOPE_THREAD;
}

long long fields_read_time(const json_t *object, const char *key)
{
    struct number number = fields_read_number(json_object_get(object, key));
    return number.kind == NUMBER_INTEGER && number.value > 0 ? (long long)number.value : 0;
}

const char *fields_read_device(const json_t *object)
{
    const char *device = fields_read_text(object, "device");
    return *device ? device : NULL;
}

static struct number finite_member(const json_t *object, const char *key)
{
    struct number number = fields_read_number(json_object_get(object, key));
    return isnan(number.value) ? (struct number){0} : number;
}

struct spread fields_read_spread(const json_t *object)
{
    const json_t *spread = json_object_get(object, "spread");
    return (struct spread){json_is_object(spread), finite_member(spread, "min"),
                           finite_member(spread, "max"), finite_member(spread, "deviation")};
}

struct run_info fields_read_run(const json_t *object)
{
    return (struct run_info){.command = fields_read_strings(json_object_get(object, "command")),
                             .id = fields_read_text(object, "run"),
                             .host = fields_read_text(object, "host"),
                             .rank = fields_read_whole(object, "rank", RUN_UNSTATED),
                             .job_size = fields_read_whole(object, "ranks", RUN_UNSTATED)};
}

void fields_write_format(struct json_stream *json, const char *format, int version)
{
    json_stream_string(json, "format", format);
    json_stream_integer(json, "format_version", version);
}

void fields_write_origin(struct json_stream *json, papillon_origin_t origin)
{
    json_stream_string(json, "provenance", origin_provenance_word(origin.provenance));
    json_stream_open_array(json, "flags");
    for (const struct origin_flag *row = origin_flags; row->word; row++)
        if (origin.flags & row->flag)
            json_stream_string(json, NULL, row->word);
    json_stream_close_array(json);
}

void fields_write_scope(struct json_stream *json, enum scope scope)
{
    if (scope != SCOPE_THREAD)
        json_stream_string(json, "scope", scope_words[scope]);
}

void fields_write_spread(struct json_stream *json, const struct spread *spread)
{
    if (!spread->is_known)
        return;
    json_stream_open(json, "spread");
    fields_write_number(json, "min", spread->min);
    fields_write_number(json, "max", spread->max);
    fields_write_number(json, "deviation", spread->deviation);
    json_stream_close(json);
}

static struct number if_stated(long long value)
{
    return value == RUN_UNSTATED ? (struct number){0} : number_integer(value);
}

void fields_write_run(struct json_stream *json, const struct run_info *run)
{
    json_stream_string(json, "version", papillon_version());
    fields_write_strings(json, "command", run->command);
    json_stream_string(json, "host", run->host);
    fields_write_number(json, "rank", if_stated(run->rank));
    fields_write_number(json, "ranks", if_stated(run->job_size));
    json_stream_string(json, "run", run->id);
}

void fields_write_measurement(struct json_stream *json, const struct measurement *measurement)
{
    json_stream_string(json, "name", measurement->name);
    fields_write_number(json, "value", measurement->number);
    json_stream_string(json, "unit", measurement->unit);
    fields_write_origin(json, measurement->origin);
}

void fields_write_number(struct json_stream *json, const char *key, struct number number)
{
    if (number.kind == NUMBER_INTEGER)
        json_stream_integer(json, key, (long long)number.value);
    else if (number.kind)
        json_stream_real(json, key, (double)number.value);
    else
        json_stream_string(json, key, NULL);
}

void fields_write_strings(struct json_stream *json, const char *key, struct strings strings)
{
    json_stream_open_array(json, key);
    for (size_t i = 0; i < strings.count; i++)
        json_stream_string(json, NULL, strings.items[i]);
    json_stream_close_array(json);
}

void fields_write_metrics(struct json_stream *json, struct metrics metrics)
{
    json_stream_open_array(json, "metrics");
    for (size_t i = 0; i < metrics.count; i++) {
        json_stream_open(json, NULL);
        fields_write_measurement(json, &metrics.items[i].measurement);
        json_stream_string(json, "formula", metrics.items[i].formula);
        json_stream_string(json, "group", metrics.items[i].group);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}
