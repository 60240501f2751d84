#include "papillon/analysis/region_summary.h"

#include <math.h>
#include <string.h>

#include "common/tool.h"
#include "papillon/groups/groups.h"
#include "papillon/results/measurement.h"

/* Where each rank has regions of its own, the nulls would grow as the square of the ranks. */
enum { MOST_NULLS = 10000000 };

static json_t *number(long double value)
{
    bool is_whole = fabsl(value) < 0x1p63L && value == (json_int_t)value;
    return is_whole ? json_integer((json_int_t)value) : json_real((double)value);
}

static void set_statistics(json_t *object, const struct statistics *statistics)
{
    long double mean = statistics->sum / statistics->count;
    json_object_set_new(object, "min", number(statistics->min));
    json_object_set_new(object, "mean", number(mean));
    json_object_set_new(object, "max", number(statistics->max));
    json_object_set_new(object, "imbalance",
                        statistics->min == statistics->max ? json_integer(0)
                        : statistics->min < 0              ? json_null()
                                                           : number(statistics->max / mean - 1));
}

static json_t *values_by_rank(const struct merge *merge, struct tally *tally)
{
    json_t *values = json_array();
    for (size_t i = 0, next = 0; i < merge->rank_count; i++) {
        bool is_there = next < tally->ranks.count && tally->by_rank[next].position == i;
        if (json_array_append_new(values,
                                  is_there ? number(tally->by_rank[next++].value) : json_null()))
            tool_fail("out of memory");
    }
    free(tally->by_rank);
    tally->by_rank = NULL;
    return values;
}

static json_t *make_value(const struct merge *merge, size_t path, size_t column_number)
{
    const struct merged_region *region = &merge->regions[path];
    const struct merged_column *column = &merge->columns[column_number];
    struct tally *tally = &region->tallies[column_number];
    papillon_origin_t origin = tally->origin;
    if (merge->lacks_ranks || tally->whole_rows < region->rows ||
        json_object_get(merge->lost, tree_name(&merge->paths, path)))
        origin.flags |= QUANTITY_INCOMPLETE;
    bool is_summed = !column->is_instant && !column->is_peak;
    json_t *value = quantity_make(tree_name(&merge->names, column_number),
                                  number(is_summed ? tally->total : tally->ranks.max),
                                  json_string_value(column->unit), origin);
    json_object_set_new(value, "summed", json_boolean(is_summed));
    if (column->sharing)
        json_object_set_new(value, "scope",
                            json_string(column->sharing == SHARED_BY_NODE ? "node" : "process"));
    if (column->is_peak)
        json_object_set_new(value, "per_process", json_true());
    set_statistics(value, &tally->threads);
    if (column->spread && merge->rank_count == 1)
        json_object_set(value, "spread", column->spread);
    json_t *ranks = json_object();
    set_statistics(ranks, &tally->ranks);
    if (merge->keeps_by_rank)
        json_object_set_new(ranks, "values", values_by_rank(merge, tally));
    json_object_set_new(value, "ranks", ranks);
    return value;
}

/* Without `has_time`, it leaves out the metrics that need a region's real time. That is the slowest
 * thread's. */
static json_t *work_out(const json_t *values, bool has_time)
{
    json_t *inputs = json_array();
    for (size_t i = 0; i < json_array_size(values); i++) {
        json_t *value = json_array_get(values, i);
        const char *name = quantity_text(value, "name");
        if (strcmp(name, RESULT_REAL_TIME) == 0 && has_time)
            json_array_append_new(inputs, quantity_make(RESULT_ELAPSED_TIME,
                                                        json_incref(json_object_get(value, "max")),
                                                        "ns", quantity_origin(value)));
        else if (json_is_true(json_object_get(value, "summed")) ||
                 json_object_get(value, "per_process"))
            json_array_append(inputs, value);
    }
    json_t *metrics = groups_metrics(inputs);
    json_decref(inputs);
    return metrics;
}

/* The files do not tell when each thread ran, so a metric that rests on a guess says so. */
static json_t *make_metrics(const struct merged_region *region, const json_t *values)
{
    json_t *metrics = work_out(values, true);
    if (region->threads <= region->ranks)
        return metrics;
    json_t *certain = work_out(values, false);
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        json_t *metric = json_array_get(metrics, i);
        bool is_certain = false;
        for (size_t j = 0; j < json_array_size(certain); j++)
            is_certain |= json_equal(metric, json_array_get(certain, j));
        if (!is_certain)
            json_object_set_new(metric, "name",
                                json_sprintf("%s (if parallel)", quantity_text(metric, "name")));
    }
    json_decref(certain);
    return metrics;
}

static json_t *make_path(const struct tree *paths, size_t path)
{
    json_t *names = json_array();
    for (; path != TREE_TOP; path = paths->nodes[path].parent)
        json_array_insert(names, 0, paths->nodes[path].name);
    return names;
}

static json_t *make_region(const struct merge *merge, size_t path, bool has_metrics)
{
    const struct merged_region *region = &merge->regions[path];
    json_t *values = json_array();
    for (size_t i = 0; i < region->width; i++)
        if (region->tallies[i].ranks.count)
            json_array_append_new(values, make_value(merge, path, i));
    json_t *metrics = has_metrics ? make_metrics(region, values) : json_array();
    const struct tree_node *node = &merge->paths.nodes[path];
    json_t *made =
        json_pack("{sO sI so so sI sI so so}", "name", node->name, "depth", (json_int_t)node->depth,
                  "path", make_path(&merge->paths, path), "calls", number(region->calls),
                  "thread_count", (json_int_t)region->threads, "rank_count",
                  (json_int_t)region->ranks, "values", values, "metrics", metrics);
    if (!made)
        tool_fail("out of memory");
    return made;
}

static size_t count_nulls(const struct merge *merge)
{
    size_t nulls = 0;
    for (size_t i = 0; i < merge->paths.count; i++)
        for (size_t j = 0; j < merge->regions[i].width; j++)
            if (merge->regions[i].tallies[j].ranks.count)
                nulls += merge->rank_count - merge->regions[i].tallies[j].ranks.count;
    return nulls;
}

json_t *document_regions(struct merge *merge, bool has_metrics)
{
    if (merge->keeps_by_rank && count_nulls(merge) > MOST_NULLS) {
        merge->keeps_by_rank = false;
        problems_add(&merge->problems, tool_print("the ranks have too few regions in common for "
                                                  "a list of each rank's values"));
    }
    json_t *regions = json_array();
    size_t *order = tree_order(&merge->paths);
    for (size_t i = 0; i < merge->paths.count; i++)
        json_array_append_new(regions, make_region(merge, order[i], has_metrics));
    free(order);
    return regions;
}
