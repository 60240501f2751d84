/* A report of regions, for people. */
#include <string.h>

#include "papillon/analysis/regions.h"
#include "papillon/render/table.h"
#include "papillon/results/measurement.h"

enum { NAME, VALUE, UNIT, OVER, MIN, MEAN, MAX, IMBALANCE, PROVENANCE, COLUMN_COUNT };

static const struct table_column columns[COLUMN_COUNT] = {
    {"", false},    {"Total", true}, {"", false},         {"Over", false},       {"Min", true},
    {"Mean", true}, {"Max", true},   {"Imbalance", true}, {"Provenance", false},
};

static long long count_of(const json_t *region, const char *key)
{
    return json_integer_value(json_object_get(region, key));
}

/* Adds a row of `cells` with the statistics, which may be NULL. */
static void add_row(struct table *table, size_t depth, const char *const *cells, const char *over,
                    const json_t *statistics)
{
    struct numeral min = table_number(json_object_get(statistics, "min"));
    struct numeral mean = table_number(json_object_get(statistics, "mean"));
    struct numeral max = table_number(json_object_get(statistics, "max"));
    const json_t *imbalance = json_object_get(statistics, "imbalance");
    char percentage[64] = "";
    if (json_is_number(imbalance))
        snprintf(percentage, sizeof percentage, "%s%%",
                 terminal_real(100 * json_number_value(imbalance), 1).text);
    table_add(table, STYLE_PLAIN, depth,
              (const char *[]){cells[NAME], cells[VALUE], cells[UNIT], over, min.text, mean.text,
                               max.text, percentage, cells[PROVENANCE]});
}

static void add_quantity(struct table *table, size_t depth, const json_t *quantity,
                         long long threads, long long ranks)
{
    struct numeral value = table_number(json_object_get(quantity, "value"));
    struct origin_words origin = quantity_words(quantity_origin(quantity));
    bool has_threads = threads > ranks && !json_is_true(json_object_get(quantity, "per_process"));
    bool is_greatest =
        json_is_false(json_object_get(quantity, "summed")) && (has_threads || ranks > 1);
    char *name = tool_print("%s%s", quantity_text(quantity, "name"), is_greatest ? " (max)" : "");
    const char *cells[COLUMN_COUNT] = {name, value.text,
                                       quantity_text(quantity, "unit"), [PROVENANCE] = origin.text};
    if (has_threads) {
        add_row(table, depth, cells, "threads", quantity);
        cells[NAME] = cells[VALUE] = cells[UNIT] = NULL;
    }
    if (ranks > 1)
        add_row(table, depth, cells, "ranks", json_object_get(quantity, "ranks"));
    else if (!has_threads)
        add_row(table, depth, cells, NULL, NULL);
    free(name);
}

static void add_region(struct table *table, const json_t *region)
{
    size_t depth = (size_t)count_of(region, "depth");
    long long threads = count_of(region, "thread_count"), ranks = count_of(region, "rank_count");
    char in_threads[64] = "", in_ranks[64] = "";
    if (threads > ranks)
        snprintf(in_threads, sizeof in_threads, ", %s threads", terminal_integer(threads).text);
    if (ranks > 1)
        snprintf(in_ranks, sizeof in_ranks, ", %s ranks", terminal_integer(ranks).text);
    char *heading = tool_print("%s: %s call%s%s%s", quantity_text(region, "name"),
                               table_number(json_object_get(region, "calls")).text,
                               count_of(region, "calls") == 1 ? "" : "s", in_threads, in_ranks);
    table_add_heading(table, depth, heading);
    free(heading);

    const json_t *values = json_object_get(region, "values");
    for (size_t i = 0; i < json_array_size(values); i++)
        add_quantity(table, depth + 1, json_array_get(values, i), threads, ranks);
    const json_t *metrics = json_object_get(region, "metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++)
        add_quantity(table, depth + 1, json_array_get(metrics, i), 1, 1);
}

void regions_print(const json_t *report, FILE *file)
{
    const json_t *regions = json_object_get(report, "regions");
    struct table table = {.columns = columns, .column_count = COLUMN_COUNT};
    for (size_t i = 0; i < json_array_size(regions); i++)
        add_region(&table, json_array_get(regions, i));
    table_finish(&table, file);
    if (!json_array_size(regions))
        terminal_print(file, STYLE_PLAIN, "No region was completed in %s.\n",
                       quantity_text(report, "title"));
}
