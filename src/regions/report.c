#include "regions/report.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "events/catalogue.h"
#include "machine/hardware.h"
#include "util/clock.h"
#include "util/json_stream.h"

/* A file has the lowest version whose readers cannot misread it. */
enum { FIRST_VERSION = 1, VERSION_WITH_FOLDING = 2 };

static const struct {
    unsigned flag;
    const char *word;
} flag_words[] = {
    {PAPILLON_SCALED, "scaled"},
    {PAPILLON_PERTURBED, "perturbed"},
    {PAPILLON_USER_ONLY, "user mode only"},
};

/* One of a call's values, and how to show it. */
struct field {
    const char *key;
    size_t position;
    int64_t khz; /* shows nanoseconds as cycles, unless it is 0 */
    bool is_double;
};

struct number {
    char text[32];
};

static struct number number_of(const char *prefix, long long value)
{
    struct number number;
    snprintf(number.text, sizeof number.text, "%s%lld", prefix, value);
    return number;
}

/* PAPI writes integers as strings. */
static json_t *integer(long long value)
{
    return json_string(number_of("", value).text);
}

static const char *loss_of(const struct call *call)
{
    const char *loss = call->loss;
    return loss ? loss : "it was never ended";
}

static void note_losses(struct report *report, const struct path *path, const char *reason,
                        long long count)
{
    if (report->lost_count == 0) {
        report->first_lost = path->region->name;
        report->first_loss = reason;
    }
    report->lost_count += (size_t)count;
}

/* Returns the next free id. */
static long survey_calls(struct report *report, struct region_thread *thread)
{
    long next_id = 0;
    for (struct call *call = thread->log.first; call; call = call->next) {
        struct path *path = call->path;
        thread->surveyed++;
        call->verdict = !path ? CALL_SPARE : call->is_complete ? CALL_REPORTED : CALL_LOST;
        call->surveyed_path = path;
        if (call->verdict == CALL_REPORTED) {
            call->report_id = next_id++;
        } else {
            call->report_id =
                path && !call->is_to_fold && call->parent ? call->parent->report_id : -1;
        }
        if (call->verdict == CALL_LOST)
            note_losses(report, path, loss_of(call), 1);
    }
    return next_id;
}

static void survey_paths(struct report *report, struct region_thread *thread, long next_id)
{
    for (struct path *path = thread->log.paths.first; path; path = path->next) {
        path->is_reported = path->folded_calls > 0;
        path->report_id = path->is_reported                                 ? next_id++
                          : path->call && path->call->verdict != CALL_SPARE ? path->call->report_id
                          : path->parent ? path->parent->report_id
                                         : -1;
        report->is_folded |= path->is_reported;
        if ((path->surveyed_losses = path->lost_calls))
            note_losses(report, path, path->loss, path->surveyed_losses);
    }
    report->is_folded |= thread->log.unkept_reads > 0;
}

void report_survey(struct report *report)
{
    for (struct region_thread *thread = report->threads; thread; thread = thread->next) {
        survey_paths(report, thread, survey_calls(report, thread));
        report->thread_count++;
    }
}

static void write_origin(struct json_stream *stream, papillon_provenance_t provenance,
                         unsigned flags)
{
    json_t *words = json_array();
    for (size_t i = 0; i < COUNT_OF(flag_words); i++)
        if (flags & flag_words[i].flag)
            stream->has_failed |= json_array_append_new(words, json_string(flag_words[i].word));
    json_stream_put(stream, "provenance",
                    json_string(catalogue_origin_text((papillon_origin_t){provenance, 0})));
    json_stream_put(stream, "flags", words);
}

static void write_clock(struct json_stream *stream, const char *key,
                        papillon_provenance_t provenance, unsigned flags)
{
    json_stream_open(stream, key);
    write_origin(stream, provenance, flags);
    json_stream_close(stream);
}

static int add_dropped(json_t *all, const char *name, const char *reason)
{
    return json_array_append_new(all, json_pack("{so so}", "name", json_stream_text(name), "reason",
                                                json_stream_text(reason)));
}

static void write_dropped_events(struct json_stream *stream, const struct plan *plan)
{
    json_t *all = json_array();
    for (size_t i = 0; i < plan->dropped_count; i++)
        stream->has_failed |= add_dropped(all, plan->dropped[i].name, plan->dropped[i].reason);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->columns[i].is_pending)
            stream->has_failed |= add_dropped(all, plan->columns[i].name, PLAN_STILL_PENDING);
    json_stream_put(stream, "dropped_events", all);
}

/* This comes first, and the run early in it, for report_find_run. */
static void write_additions(struct json_stream *stream, const struct report *report, int64_t khz)
{
    const struct run *run = report->run;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    json_stream_open(stream, "papillon");
    json_stream_put(stream, "format_version",
                    json_integer(report->is_folded ? VERSION_WITH_FOLDING : FIRST_VERSION));
    json_stream_put(stream, "run", json_string(run->id));
    json_stream_put(stream, "version", json_string(PAPILLON_VERSION));
    json_stream_put(stream, "rank", run->rank == NO_RANK ? json_null() : json_integer(run->rank));
    json_stream_put(stream, "ranks", run->ranks ? json_integer(run->ranks) : json_null());
    json_stream_put(stream, "host", json_stream_text(host));
    json_stream_put(stream, "pid", json_integer(getpid()));
    if (report->exit_status)
        json_stream_put(stream, "exit_status", json_integer(report->exit_status));
    json_stream_put(stream, "multiplexed", json_boolean(report->plan->is_multiplexed));
    json_stream_open(stream, "clocks");
    if (khz)
        write_clock(stream, "cycles", PAPILLON_ESTIMATED, report->plan->clock_flags);
    write_clock(stream, "real_time_nsec", PAPILLON_KERNEL, report->plan->clock_flags);
    json_stream_close(stream);
    write_dropped_events(stream, report->plan);
    json_stream_close(stream);
}

bool report_find_run(const char *head, char id[RUN_ID_SIZE])
{
    static const char key[] = "\"run\":\"";
    const char *found = strstr(head, "\"papillon\":");
    if (!found || !(found = strstr(found, key)))
        return false;
    found += strlen(key);
    snprintf(id, RUN_ID_SIZE, "%.*s", (int)strcspn(found, "\""), found);
    return true;
}

static void write_machine(struct json_stream *stream)
{
    const PAPI_hw_info_t *hardware = hardware_info();
    json_stream_put(stream, "papi_version",
                    json_sprintf("%d.%d.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
                                 PAPI_VERSION_MINOR(PAPI_VERSION),
                                 PAPI_VERSION_REVISION(PAPI_VERSION),
                                 PAPI_VERSION_INCREMENT(PAPI_VERSION)));
    json_stream_put(stream, "cpu_info", json_stream_text(hardware ? hardware->model_string : ""));
    json_stream_put(stream, "max_cpu_rate_mhz", integer(hardware ? hardware->cpu_max_mhz : 0));
    json_stream_put(stream, "min_cpu_rate_mhz", integer(hardware ? hardware->cpu_min_mhz : 0));
}

static void write_definitions(struct json_stream *stream, const struct plan *plan)
{
    json_stream_open(stream, "event_definitions");
    for (size_t i = 0; i < plan->count; i++) {
        const struct column *column = &plan->columns[i];
        json_stream_open(stream, column->name);
        json_stream_put(stream, "component", json_stream_text(column->component));
        json_stream_put(stream, "type", json_string(column->is_instant ? "instant" : "delta"));
        json_stream_put(stream, "unit", json_stream_text(column->unit));
        if (column->scope != SCOPE_TARGET)
            json_stream_put(stream, "scope",
                            json_string(column->scope == SCOPE_NODE ? "node" : "process"));
        write_origin(stream, column->provenance, column->flags);
        json_stream_close(stream);
    }
    json_stream_close(stream);
}

/* PAPI's reader refuses a fraction in a string, and JSON has no number for what is not finite. */
static json_t *value_of(struct field field, const long long *values)
{
    long long value = values[field.position];
    if (!field.is_double)
        return integer(field.khz ? clock_ns_to_cycles(value, field.khz) : value);
    double number;
    memcpy(&number, &value, sizeof number);
    return isfinite(number) ? json_real(number) : json_sprintf("%f", number);
}

/* A call, or a path's folded calls. */
struct record {
    long id, parent_id;
    const char *name;
    const long long *values;
    const struct region_read *reads;
};

static void write_field(struct json_stream *stream, const struct record *record, struct field field)
{
    bool has_gap = record->values[field.position] == NO_VALUE;
    for (const struct region_read *read = record->reads; read; read = read->next)
        has_gap |= read->values[field.position] == NO_VALUE;
    if (has_gap)
        return;
    if (!record->reads) {
        json_stream_put(stream, field.key, value_of(field, record->values));
        return;
    }
    json_stream_open(stream, field.key);
    json_stream_put(stream, "region_value", value_of(field, record->values));
    long long count = 0;
    for (const struct region_read *read = record->reads; read; read = read->next)
        json_stream_put(stream, number_of("read_", ++count).text, value_of(field, read->values));
    json_stream_close(stream);
}

static void write_record(struct json_stream *stream, const struct plan *plan,
                         const struct record *record, int64_t khz)
{
    json_stream_open(stream, number_of("", record->id).text);
    json_stream_put(stream, "name", json_stream_text(record->name));
    json_stream_put(stream, "parent_region_id", integer(record->parent_id));
    if (khz)
        write_field(stream, record, (struct field){.key = "cycles", .khz = khz});
    else
        json_stream_put(stream, "cycles", integer(-1)); /* PAPI's reader needs the key */
    write_field(stream, record, (struct field){.key = "real_time_nsec"});
    for (size_t i = 0; i < plan->count; i++)
        write_field(stream, record,
                    (struct field){plan->columns[i].name, 1 + i, 0, plan->columns[i].is_double});
    json_stream_close(stream);
}

/* Returns the number of calls in each, by its id: PAPI's reader allows no further key in a record.
 */
static json_t *write_folded(struct json_stream *stream, const struct plan *plan,
                            const struct call_log *log, int64_t khz)
{
    json_t *counts = json_object();
    long long totals[counters_width(plan)];
    for (const struct path *path = log->paths.first; path; path = path->next) {
        if (!path->is_reported)
            continue;
        long long calls = paths_read_folded(path, counters_width(plan), totals);
        write_record(stream, plan,
                     &(struct record){path->report_id, path->parent ? path->parent->report_id : -1,
                                      path->region->name, totals, NULL},
                     khz);
        stream->has_failed |=
            json_object_set_new(counts, number_of("", path->report_id).text, json_integer(calls));
    }
    return counts;
}

/* Adds to lost[name][reason]. */
static bool count_loss(json_t *lost, const struct path *path, const char *why, long long calls)
{
    json_t *name = json_stream_text(path->region->name);
    json_t *reason = json_stream_text(why);
    if (!json_object_get(lost, json_string_value(name)))
        json_object_set_new(lost, json_string_value(name), json_object());
    json_t *reasons = json_object_get(lost, json_string_value(name));
    json_int_t count = json_integer_value(json_object_get(reasons, json_string_value(reason)));
    int failure =
        json_object_set_new(reasons, json_string_value(reason), json_integer(count + calls));
    json_decref(name);
    json_decref(reason);
    return !failure;
}

static void write_thread(struct json_stream *stream, const struct plan *plan,
                         const struct region_thread *thread, int64_t khz)
{
    json_t *lost = json_object();
    json_stream_open(stream, "regions");
    const struct call *call = thread->log.first;
    for (size_t i = 0; i < thread->surveyed && !ferror(stream->file); i++, call = call->next) {
        if (call->verdict == CALL_REPORTED)
            write_record(
                stream, plan,
                &(struct record){call->report_id, call->parent ? call->parent->report_id : -1,
                                 call->surveyed_path->region->name, call->values, call->reads},
                khz);
        else if (call->verdict == CALL_LOST &&
                 !count_loss(lost, call->surveyed_path, loss_of(call), 1))
            stream->has_failed = true;
    }
    for (const struct path *path = thread->log.paths.first; path; path = path->next)
        if (path->surveyed_losses && !count_loss(lost, path, path->loss, path->surveyed_losses))
            stream->has_failed = true;
    json_t *folded = write_folded(stream, plan, &thread->log, khz);
    json_stream_close(stream);
    json_stream_put(stream, "tid", json_integer(thread->tid));
    json_stream_put(stream, "lost_regions", lost);
    json_stream_put(stream, "folded_calls", folded);
    json_stream_put(stream, "unrecorded_reads", json_integer(thread->log.unkept_reads));
}

static void write_all(struct json_stream *stream, const struct report *report)
{
    int64_t khz = hardware_nominal_khz();
    json_stream_open(stream, NULL);
    write_additions(stream, report, khz);
    write_machine(stream);
    write_definitions(stream, report->plan);
    json_stream_open(stream, "threads");
    const struct region_thread *thread = report->threads;
    for (size_t i = 0; i < report->thread_count; i++, thread = thread->next) {
        json_stream_open(stream, number_of("", (long long)i).text);
        write_thread(stream, report->plan, thread, khz);
        json_stream_close(stream);
    }
    json_stream_close(stream);
    json_stream_close(stream);
}

/* Jansson undoes the locale's decimal point only if that is one byte long. */
bool report_write(const struct report *report, FILE *file)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    locale_t applications = uselocale(plain);
    struct json_stream stream = {.file = file};
    write_all(&stream, report);
    uselocale(applications);
    freelocale(plain);
    if (fflush(file) != 0 || ferror(file))
        return false;
    errno = ENOMEM;
    return !stream.has_failed;
}
