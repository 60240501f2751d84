#include "papillon/render/csv.h"

#include <string.h>

/* A row that is being written. */
struct row {
    FILE *file;
    bool needs_comma;
};

static void begin_cell(struct row *row)
{
    if (row->needs_comma)
        putc_unlocked(',', row->file);
    row->needs_comma = true;
}

static void end_row(const struct row *row)
{
    putc_unlocked('\n', row->file);
}

/* NULL leaves the cell empty. */
static void put_text(struct row *row, const char *text)
{
    begin_cell(row);
    if (!text)
        return;
    bool is_formula = *text && strchr("=+-@\t\r", *text);
    bool needs_quotes = is_formula || strpbrk(text, ",;\"\r\n");
    fputs(is_formula ? "\"'" : needs_quotes ? "\"" : "", row->file);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', row->file);
        putc_unlocked(*text, row->file);
    }
    if (needs_quotes)
        putc_unlocked('"', row->file);
}

/* As it is in JSON. An absent number leaves the cell empty. */
static void put_number(struct row *row, struct number number)
{
    struct json_stream json = {.file = row->file, .layout = JSON_STREAM_SPACED};
    begin_cell(row);
    if (number.kind)
        fields_write_number(&json, NULL, number);
    if (json.has_failed)
        tool_fail("out of memory");
}

/* Two cells: provenance and flags. */
static void put_origin(struct row *row, papillon_origin_t origin)
{
    put_text(row, origin_provenance_word(origin.provenance));
    put_text(row, origin_flag_words(origin).text);
}

/* Five cells: name, value, unit, provenance and flags. */
static void put_measurement(struct row *row, const struct measurement *measurement)
{
    put_text(row, measurement->name);
    put_number(row, measurement->number);
    put_text(row, measurement->unit);
    put_origin(row, measurement->origin);
}

static void put_balance(struct row *row, const struct balance *balance)
{
    put_number(row, balance->min);
    put_number(row, balance->mean);
    put_number(row, balance->max);
    put_number(row, balance->imbalance);
}

static void write_region_row(FILE *file, const struct region *region, const char *path,
                             const char *kind, const struct region_value *value)
{
    struct row row = {.file = file};
    put_text(&row, region->name);
    put_text(&row, path);
    put_number(&row, number_integer((long long)region->depth));
    put_number(&row, region->calls);
    put_number(&row, number_integer((long long)region->thread_count));
    put_number(&row, number_integer((long long)region->rank_count));
    put_text(&row, kind);
    put_measurement(&row, &value->measurement);
    put_balance(&row, &value->over_threads);
    put_balance(&row, &value->over_ranks);
    end_row(&row);
}

void csv_write_regions(const struct region_summary *summary, FILE *file)
{
    fputs("region,path,depth,calls,threads,ranks,kind,name,value,unit,provenance,flags,"
          "min,mean,max,imbalance,rank_min,rank_mean,rank_max,rank_imbalance\n",
          file);
    for (size_t i = 0; i < summary->region_count; i++) {
        struct region region = region_summary_get(summary, i);
        struct strings names = region_summary_path(summary, &region);
        char *path = strings_join(names, "/");
        for (size_t j = 0; j < region.value_count; j++)
            write_region_row(file, &region, path, region.values[j].is_summed ? "total" : "maximum",
                             &region.values[j]);
        for (size_t j = 0; j < region.metrics.count; j++)
            write_region_row(
                file, &region, path, "metric",
                &(struct region_value){.measurement = region.metrics.items[j].measurement});
        free(path);
        free(names.items);
        region_free(&region);
    }
}

/* Each kind of row fills in some of these. */
struct profile_row {
    const char *kind, *name, *module, *file;
    struct number line, rank, pid, tid, ms, self, total;
};

/* `label` has the name, unit and origin of the numbers. */
static void write_profile_row(FILE *file, const struct measurement *label, struct profile_row cells)
{
    const char *const texts[] = {cells.kind, cells.name, cells.module, cells.file};
    const struct number numbers[] = {cells.line, cells.rank, cells.pid,  cells.tid,
                                     cells.ms,   cells.self, cells.total};
    struct row row = {.file = file};
    for (size_t i = 0; i < LENGTH(texts); i++)
        put_text(&row, texts[i]);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        put_number(&row, numbers[i]);
    put_text(&row, label->name);
    put_text(&row, label->unit);
    put_origin(&row, label->origin);
    end_row(&row);
}

static void write_graph(FILE *file, const struct measurement *event, const struct call_graph *graph)
{
    for (size_t i = 0; i < graph->function_count; i++) {
        const struct function *function = &graph->functions[i];
        write_profile_row(file, event,
                          (struct profile_row){"function", function->name, function->module,
                                               function->file,
                                               .line = number_unless_zero(function->line),
                                               .self = number_integer(function->cost.self),
                                               .total = number_integer(function->cost.total)});
    }
    for (size_t i = 0; i < graph->line_count; i++) {
        const struct source_line *line = &graph->lines[i];
        write_profile_row(file, event,
                          (struct profile_row){"line", line->function, .file = line->file,
                                               .line = number_integer(line->line),
                                               .self = number_integer(line->self)});
    }
}

static void write_threads_and_ranks(FILE *file, const struct profile *profile)
{
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct profile_thread *thread = &profile->threads[i];
        write_profile_row(file, &profile->event,
                          (struct profile_row){"thread", thread->name, .rank = thread->rank,
                                               .pid = number_integer(thread->pid),
                                               .tid = number_integer(thread->tid),
                                               .total = number_integer(thread->value)});
    }
    for (size_t i = 0; i < profile->job.rank_count; i++)
        write_profile_row(file, &profile->event,
                          (struct profile_row){"rank",
                                               .rank = number_integer(profile->job.ranks[i]),
                                               .total = number_integer(profile->by_rank[i])});
}

static void write_memory(FILE *file, const struct profile *profile)
{
    struct measurement label = {"resident memory", "bytes", .origin = profile->memory_origin};
    for (size_t i = 0; i < profile->series_count; i++) {
        const struct memory_series *series = &profile->series[i];
        const struct profile_thread *thread = &series->first_thread;
        for (size_t j = 0; j < series->point_count; j++)
            write_profile_row(
                file, &label,
                (struct profile_row){"memory", thread->name, .rank = thread->rank,
                                     .pid = number_integer(thread->pid),
                                     .ms = number_integer(series->points[j].ms),
                                     .total = number_integer(series->points[j].bytes)});
    }
}

void csv_write_profile(const struct profile *profile, FILE *file)
{
    fputs("kind,name,module,file,line,rank,pid,tid,ms,self,total,event,unit,provenance,flags\n",
          file);
    write_profile_row(file, &profile->event,
                      (struct profile_row){"all", .total = profile->event.number});
    write_graph(file, &profile->event, &profile->graph);
    write_threads_and_ranks(file, profile);
    write_memory(file, profile);
}

/* What a row is of: a thread, an interval, or neither. */
struct stat_row {
    const char *kind;
    struct number pid, tid;
    const char *thread;
    struct number end_ns;
};

static void write_stat_row(FILE *file, const struct stat_row *of,
                           const struct measurement *measurement)
{
    struct row row = {.file = file};
    put_measurement(&row, measurement);
    put_text(&row, of->kind);
    put_number(&row, measurement->spread.min);
    put_number(&row, measurement->spread.max);
    put_number(&row, measurement->spread.deviation);
    put_number(&row, of->pid);
    put_number(&row, of->tid);
    put_text(&row, of->thread);
    put_number(&row, of->end_ns);
    end_row(&row);
}

static void write_stat_rows(FILE *file, struct stat_row of, struct measurements list)
{
    for (size_t i = 0; i < list.count; i++)
        write_stat_row(file, &of, &list.items[i]);
}

void csv_write_stat(const struct stat_result *result, FILE *file)
{
    fputs("name,value,unit,provenance,flags,kind,min,max,deviation,pid,tid,thread,end_ns\n", file);
    write_stat_rows(file, (struct stat_row){.kind = "event"}, result->events);
    write_stat_rows(file, (struct stat_row){.kind = "resource"}, result->resources);
    for (size_t i = 0; i < result->metrics.count; i++)
        write_stat_row(file, &(struct stat_row){.kind = "metric"},
                       &result->metrics.items[i].measurement);
    for (size_t i = 0; i < result->breakdown.thread_count; i++) {
        const struct stat_thread *thread = &result->breakdown.threads[i];
        write_stat_rows(file,
                        (struct stat_row){"thread", number_integer(thread->pid),
                                          number_integer(thread->tid), .thread = thread->name},
                        thread->events);
    }
    for (size_t i = 0; i < result->breakdown.interval_count; i++) {
        const struct stat_interval *interval = &result->breakdown.intervals[i];
        write_stat_rows(file,
                        (struct stat_row){"interval", .end_ns = number_integer(interval->end_ns)},
                        interval->events);
        for (size_t j = 0; j < interval->metrics.count; j++)
            write_stat_row(
                file,
                &(struct stat_row){"interval metric", .end_ns = number_integer(interval->end_ns)},
                &interval->metrics.items[j].measurement);
    }
}
