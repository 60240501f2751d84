#include "regions/report.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "events/catalogue.h"
#include "machine/hardware.h"
#include "regions/losses.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/json_stream.h"

/* A file has the lowest version whose readers cannot misread it. */
enum { FIRST_VERSION = 1, VERSION_WITH_FOLDING = 2, VERSION_WITH_KEEPER_AND_AVERAGES = 3 };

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
static void write_integer(struct json_stream *stream, const char *key, long long value)
{
    json_stream_string(stream, key, number_of("", value).text);
}

static const char *loss_of(const struct call *call)
{
    return call->is_lost ? call->loss : "it was never ended";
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
static int survey_calls(struct report *report, struct thread_records *thread)
{
    int next_id = 0;
    for (struct call *call = thread->calls; call; call = call->next) {
        struct path *path = call->path;
        thread->surveyed++;
        call->verdict = !path ? CALL_SPARE : call->is_complete ? CALL_REPORTED : CALL_LOST;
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

static void survey_paths(struct report *report, struct thread_records *thread, long next_id)
{
    for (struct path *path = thread->paths; path; path = path->next) {
        path->is_reported = path->folded_calls > 0;
        path->report_id = path->is_reported                                 ? next_id++
                          : path->call && path->call->verdict != CALL_SPARE ? path->call->report_id
                          : path->parent ? path->parent->report_id
                                         : -1;
        report->is_folded |= path->is_reported;
        if ((path->surveyed_losses = path->lost_calls))
            note_losses(report, path, path->loss, path->surveyed_losses);
    }
    report->is_folded |= thread->unkept_reads > 0;
}

void report_survey(struct report *report)
{
    for (struct thread_records *thread = report->threads; thread; thread = thread->next) {
        survey_paths(report, thread, survey_calls(report, thread));
        report->thread_count++;
    }
}

static void write_origin(struct json_stream *stream, papillon_provenance_t provenance,
                         unsigned flags)
{
    json_stream_string(stream, "provenance",
                       catalogue_origin_text((papillon_origin_t){provenance, 0}));
    json_stream_open_array(stream, "flags");
    for (size_t i = 0; i < COUNT_OF(flag_words); i++)
        if (flags & flag_words[i].flag)
            json_stream_string(stream, NULL, flag_words[i].word);
    json_stream_close_array(stream);
}

static void write_clock(struct json_stream *stream, const char *key,
                        papillon_provenance_t provenance, unsigned flags)
{
    json_stream_open(stream, key);
    write_origin(stream, provenance, flags);
    json_stream_close(stream);
}

static void write_dropped(struct json_stream *stream, const char *name, const char *reason)
{
    json_stream_open(stream, NULL);
    json_stream_string(stream, "name", name);
    json_stream_string(stream, "reason", reason);
    json_stream_close(stream);
}

static void write_dropped_events(struct json_stream *stream, const struct plan *plan)
{
    json_stream_open_array(stream, "dropped_events");
    for (size_t i = 0; i < plan->dropped_count; i++)
        write_dropped(stream, plan->dropped[i].name, plan->dropped[i].reason);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->columns[i].is_pending)
            write_dropped(stream, plan->columns[i].name, PLAN_STILL_PENDING);
    json_stream_close_array(stream);
}

static void write_if_known(struct json_stream *stream, const char *key, bool is_known,
                           long long value)
{
    if (is_known)
        json_stream_integer(stream, key, value);
    else
        json_stream_string(stream, key, NULL);
}

static int version_of(const struct report *report)
{
    bool has_averages = false;
    for (size_t i = 0; i < report->plan->count; i++)
        has_averages |= report->plan->columns[i].type == COLUMN_AVERAGE;
    return has_averages || report->kind != REPORT_AT_EXIT ? VERSION_WITH_KEEPER_AND_AVERAGES
           : report->is_folded                            ? VERSION_WITH_FOLDING
                                                          : FIRST_VERSION;
}

/* This comes first, and the ids early in it, for report_read_head. */
static void write_additions(struct json_stream *stream, const struct report *report, int64_t khz)
{
    const struct run *run = report->run;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    json_stream_open(stream, "papillon");
    json_stream_integer(stream, "format_version", version_of(report));
    json_stream_string(stream, "run", run->id);
    if (report->kind != REPORT_AT_EXIT) {
        json_stream_boolean(stream, "incomplete", true);
        json_stream_string(stream, "keeper", report->keeper_id);
    }
    json_stream_string(stream, "version", PAPILLON_VERSION);
    write_if_known(stream, "rank", run->rank != NO_RANK, run->rank);
    write_if_known(stream, "ranks", run->ranks != 0, run->ranks);
    json_stream_string(stream, "host", host);
    json_stream_integer(stream, "pid", report->pid);
    if (report->exit_status)
        json_stream_integer(stream, "exit_status", report->exit_status);
    json_stream_boolean(stream, "multiplexed", report->plan->is_multiplexed);
    json_stream_open(stream, "clocks");
    if (khz)
        write_clock(stream, "cycles", PAPILLON_ESTIMATED, report->plan->clock_flags);
    write_clock(stream, "real_time_nsec", PAPILLON_KERNEL, report->plan->clock_flags);
    json_stream_close(stream);
    long long readings = report->plan->readings;
    if (readings > 0)
        json_stream_integer(stream, "reading_ns", report->plan->readings_ns / readings);
    write_dropped_events(stream, report->plan);
    json_stream_close(stream);
}

/* `start` is a member's key and its value's opening quotation mark. */
static bool find_id(const char *text, const char *start, char *id, size_t size)
{
    const char *found = strstr(text, start), *value = found ? found + strlen(start) : "";
    snprintf(id, size, "%.*s", (int)strcspn(value, "\""), value);
    return found != NULL;
}

bool report_read_head(const char *text, struct report_head *head)
{
    const char *ours = strstr(text, "\"papillon\":");
    if (ours)
        find_id(ours, "\"keeper\":\"", head->keeper_id, sizeof head->keeper_id);
    return ours && find_id(ours, "\"run\":\"", head->run, sizeof head->run);
}

static void write_machine(struct json_stream *stream)
{
    const PAPI_hw_info_t *hardware = hardware_info();
    char version[sizeof "255.255.255.255"];
    snprintf(version, sizeof version, "%d.%d.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
             PAPI_VERSION_MINOR(PAPI_VERSION), PAPI_VERSION_REVISION(PAPI_VERSION),
             PAPI_VERSION_INCREMENT(PAPI_VERSION));
    json_stream_string(stream, "papi_version", version);
    json_stream_string(stream, "cpu_info", hardware ? hardware->model_string : "");
    write_integer(stream, "max_cpu_rate_mhz", hardware ? hardware->cpu_max_mhz : 0);
    write_integer(stream, "min_cpu_rate_mhz", hardware ? hardware->cpu_min_mhz : 0);
}

static void write_definitions(struct json_stream *stream, const struct plan *plan)
{
    json_stream_open(stream, "event_definitions");
    for (size_t i = 0; i < plan->count; i++) {
        const struct column *column = &plan->columns[i];
        json_stream_open(stream, column->name);
        json_stream_string(stream, "component", column->component);
        json_stream_string(stream, "type", plan_type_words[column->type]);
        json_stream_string(stream, "unit", column->unit);
        if (column->scope != SCOPE_TARGET)
            json_stream_string(stream, "scope", column->scope == SCOPE_NODE ? "node" : "process");
        if (*column->device)
            json_stream_string(stream, "device", column->device);
        write_origin(stream, column->provenance, column->flags);
        json_stream_close(stream);
    }
    json_stream_close(stream);
}

/* PAPI's reader refuses a fraction in a string, and JSON has no number for what is not finite. */
static void write_value(struct json_stream *stream, const char *key, struct field field,
                        const long long *values)
{
    long long value = values[field.position];
    double number;
    memcpy(&number, &value, sizeof number);
    if (!field.is_double) {
        write_integer(stream, key, field.khz ? clock_ns_to_cycles(value, field.khz) : value);
    } else if (isfinite(number)) {
        json_stream_real(stream, key, number);
    } else {
        char word[sizeof "-nan"];
        snprintf(word, sizeof word, "%s%s", signbit(number) ? "-" : "",
                 isnan(number) ? "nan" : "inf");
        json_stream_string(stream, key, word);
    }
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
        write_value(stream, field.key, field, record->values);
        return;
    }
    json_stream_open(stream, field.key);
    write_value(stream, "region_value", field, record->values);
    long long count = 0;
    for (const struct region_read *read = record->reads; read; read = read->next)
        write_value(stream, number_of("read_", ++count).text, field, read->values);
    json_stream_close(stream);
}

static void write_record(struct json_stream *stream, const struct plan *plan,
                         const struct record *record, int64_t khz)
{
    json_stream_open(stream, number_of("", record->id).text);
    json_stream_string(stream, "name", record->name);
    write_integer(stream, "parent_region_id", record->parent_id);
    if (khz)
        write_field(stream, record, (struct field){.key = "cycles", .khz = khz});
    else
        write_integer(stream, "cycles", -1); /* PAPI's reader needs the key */
    write_field(stream, record, (struct field){.key = "real_time_nsec"});
    for (size_t i = 0; i < plan->count; i++)
        write_field(stream, record,
                    (struct field){plan->columns[i].name, 1 + i, 0, plan->columns[i].is_double});
    json_stream_close(stream);
}

/* How many calls a folded record stands for. PAPI's reader allows no further key in a record, so
 * these are written after the records. */
struct folded_counts {
    size_t count;
    struct folded_count {
        long id;
        long long calls;
    } * items;
};

static struct folded_counts write_folded(struct json_stream *stream, const struct plan *plan,
                                         const struct thread_records *thread, int64_t khz)
{
    struct folded_counts counts = {0};
    long long totals[counters_width(plan)];
    for (const struct path *path = thread->paths; path; path = path->next) {
        if (!path->is_reported)
            continue;
        long long calls = paths_read_folded(path, counters_width(plan), totals);
        counters_finish_totals(plan, totals, calls);
        write_record(stream, plan,
                     &(struct record){path->report_id, path->parent ? path->parent->report_id : -1,
                                      path->region->name, totals, NULL},
                     khz);
        struct folded_count *items = array_grow(counts.items, counts.count, sizeof *items);
        if (!items) {
            stream->has_failed = true;
            break;
        }
        items[counts.count++] = (struct folded_count){path->report_id, calls};
        counts.items = items;
    }
    return counts;
}

static void write_folded_counts(struct json_stream *stream, struct folded_counts counts)
{
    json_stream_open(stream, "folded_calls");
    for (size_t i = 0; i < counts.count; i++)
        json_stream_integer(stream, number_of("", counts.items[i].id).text, counts.items[i].calls);
    json_stream_close(stream);
    free(counts.items);
}

static void write_thread(struct json_stream *stream, const struct plan *plan,
                         const struct thread_records *thread, int64_t khz)
{
    struct losses losses = {0};
    json_stream_open(stream, "regions");
    const struct call *call = thread->calls;
    for (size_t i = 0; i < thread->surveyed && !ferror(stream->file); i++, call = call->next) {
        const struct path *path = call->path; /* NULL if it has been folded since the survey */
        if (call->verdict == CALL_REPORTED)
            write_record(stream, plan,
                         &(struct record){call->report_id,
                                          call->parent ? call->parent->report_id : -1,
                                          path->region->name, call->values, call->reads},
                         khz);
        else if (call->verdict == CALL_LOST && path &&
                 !losses_add(&losses, path->region->name, loss_of(call), 1))
            stream->has_failed = true;
    }
    for (const struct path *path = thread->paths; path; path = path->next)
        if (path->surveyed_losses &&
            !losses_add(&losses, path->region->name, path->loss, path->surveyed_losses))
            stream->has_failed = true;
    struct folded_counts folded = write_folded(stream, plan, thread, khz);
    json_stream_close(stream);
    json_stream_integer(stream, "tid", thread->tid);
    losses_write(&losses, stream, "lost_regions");
    write_folded_counts(stream, folded);
    json_stream_integer(stream, "unrecorded_reads", thread->unkept_reads);
}

static void write_all(struct json_stream *stream, const struct report *report)
{
    int64_t khz = hardware_nominal_khz();
    json_stream_open(stream, NULL);
    write_additions(stream, report, khz);
    write_machine(stream);
    write_definitions(stream, report->plan);
    json_stream_open(stream, "threads");
    const struct thread_records *thread = report->threads;
    for (size_t i = 0; i < report->thread_count; i++, thread = thread->next) {
        json_stream_open(stream, number_of("", (long long)i).text);
        write_thread(stream, report->plan, thread, khz);
        json_stream_close(stream);
    }
    json_stream_close(stream);
    json_stream_close(stream);
}

/* The application's locale may have another decimal point. */
bool report_write(const struct report *report, FILE *file, enum json_stream_layout layout)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    locale_t applications = uselocale(plain);
    struct json_stream stream = {.file = file, .layout = layout};
    write_all(&stream, report);
    uselocale(applications);
    freelocale(plain);
    if (fflush(file) != 0 || ferror(file))
        return false;
    errno = ENOMEM;
    return !stream.has_failed;
}
