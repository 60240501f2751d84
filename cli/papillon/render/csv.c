/* A report of regions as CSV: a row for each value and each metric. */
#include <string.h>

#include "common/tool.h"
#include "papillon/analysis/regions.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"

static const char titles[] =
    "region,path,depth,calls,threads,ranks,kind,name,value,unit,provenance,flags,"
    "min,mean,max,imbalance,rank_min,rank_mean,rank_max,rank_imbalance\n";

static json_t *joined(const json_t *words, const char *separator)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; stream && i < json_array_size(words); i++)
        fprintf(stream, "%s%s", i ? separator : "", json_string_value(json_array_get(words, i)));
    if (!stream || fclose(stream) != 0)
        tool_fail("out of memory");
    json_t *string = json_string(text);
    free(text);
    return string;
}

/* `keys` ends in NULL. */
static void add_members(json_t *cells, const json_t *object, const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *member = json_object_get(object, *keys);
        json_array_append(cells, member ? member : json_null());
    }
}

static void write_rows(FILE *file, const json_t *region, const json_t *quantities, const char *kind)
{
    static const char *const statistics[] = {"min", "mean", "max", "imbalance", NULL};
    for (size_t i = 0; i < json_array_size(quantities); i++) {
        const json_t *quantity = json_array_get(quantities, i);
        json_t *cells = json_pack("[Oo]", json_object_get(region, "name"),
                                  joined(json_object_get(region, "path"), "/"));
        add_members(cells, region,
                    (const char *[]){"depth", "calls", "thread_count", "rank_count", NULL});
        bool is_maximum = json_is_false(json_object_get(quantity, "summed"));
        json_array_append_new(cells, json_string(is_maximum ? "maximum" : kind));
        add_members(cells, quantity, (const char *[]){"name", "value", "unit", "provenance", NULL});
        json_array_append_new(cells, joined(json_object_get(quantity, "flags"), ", "));
        add_members(cells, quantity, statistics);
        add_members(cells, json_object_get(quantity, "ranks"), statistics);
        output_csv_row(file, cells);
    }
}

void regions_write_csv(const json_t *report, FILE *file)
{
    fputs(titles, file);
    const json_t *regions = json_object_get(report, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);
        write_rows(file, region, json_object_get(region, "values"), "total");
        write_rows(file, region, json_object_get(region, "metrics"), "metric");
    }
}
