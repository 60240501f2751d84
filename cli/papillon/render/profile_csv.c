/* A profile as CSV: a row for each function, line, thread, rank and point of memory. */
#include "common/tool.h"
#include "papillon/analysis/profile_forms.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"

static const char *const members[] = {"name", "module", "file", "line", "rank",
                                      "pid",  "tid",    "ms",   "self", "total"};

/* `label` has the name, unit and origin of the numbers. Takes over `row`. */
static void write_row(FILE *file, const char *kind, json_t *row, const json_t *label)
{
    json_t *cells = json_pack("[s]", kind);
    for (size_t i = 0; i < LENGTH(members); i++) {
        json_t *cell = json_object_get(row, members[i]);
        json_array_append(cells, cell ? cell : json_null());
    }
    struct origin_words flags = quantity_flag_words(quantity_origin(label));
    json_t *rest = json_pack("[ssss]", quantity_text(label, "name"), quantity_text(label, "unit"),
                             quantity_text(label, "provenance"), flags.text);
    json_array_extend(cells, rest);
    output_csv_row(file, cells);
    json_decref(rest);
    json_decref(row);
}

/* The rows' member `from`, if they have it, goes in the column `to`. */
static void write_rows(FILE *file, const json_t *report, const char *list, const char *kind,
                       const char *from, const char *to)
{
    const json_t *rows = json_object_get(report, list);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_copy(json_array_get(rows, i));
        if (from)
            json_object_set(row, to, json_object_get(row, from));
        write_row(file, kind, row, json_object_get(report, "event"));
    }
}

static void write_memory(FILE *file, json_t *memory)
{
    json_t *label = json_copy(memory), *all = json_object_get(memory, "series");
    json_object_set_new(label, "name", json_string("resident memory"));
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *series = json_array_get(all, i), *points = json_object_get(series, "points");
        for (size_t j = 0; j < json_array_size(points); j++) {
            json_t *row = json_copy(series);
            json_object_set(row, "ms", json_array_get(json_array_get(points, j), 0));
            json_object_set(row, "total", json_array_get(json_array_get(points, j), 1));
            write_row(file, "memory", row, label);
        }
    }
    json_decref(label);
}

void profile_write_csv(const json_t *report, FILE *file)
{
    const json_t *event = json_object_get(report, "event"),
                 *ranks = json_object_get(report, "ranks");
    fputs("kind,", file);
    for (size_t i = 0; i < LENGTH(members); i++)
        fprintf(file, "%s,", members[i]);
    fputs("event,unit,provenance,flags\n", file);
    write_row(file, "all", json_pack("{sO}", "total", json_object_get(event, "value")), event);
    write_rows(file, report, "functions", "function", NULL, NULL);
    write_rows(file, report, "lines", "line", "function", "name");
    write_rows(file, report, "threads", "thread", "value", "total");
    for (size_t i = 0; i < json_array_size(ranks); i++)
        write_row(file, "rank",
                  json_pack("{sO sO}", "rank", json_array_get(ranks, i), "total",
                            json_array_get(json_object_get(report, "by_rank"), i)),
                  event);
    write_memory(file, json_object_get(report, "memory"));
}
