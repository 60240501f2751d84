#include "papillon/analysis/region_totals.h"

#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"

/* A column whose values mean something else than in the ranks before. */
#define INCOMPARABLE SIZE_MAX

static void add_sample(struct statistics *statistics, long double value)
{
    if (!statistics->count || value < statistics->min)
        statistics->min = value;
    if (!statistics->count || value > statistics->max)
        statistics->max = value;
    statistics->sum += value;
    statistics->count++;
}

static size_t find_column(struct merge *merge, const struct result *result, size_t own,
                          long long rank)
{
    const struct column *column = &result->columns[own];
    const char *name = tree_name(&result->names, own);
    size_t known = merge->names.count, number = tree_find(&merge->names, TREE_TOP, name);
    if (number == known)
        *ARRAY_ADD(merge->columns, known) =
            (struct merged_column){json_string(column->unit), json_incref(column->spread),
                                   .is_instant = column->is_instant, .is_peak = column->is_peak,
                                   .sharing = column->sharing};
    struct merged_column *merged = &merge->columns[number];
    ranks_add(&merged->by_provenance[column->origin.provenance], rank, rank);
    merged->rank_count++;
    const char *unit = json_string_value(merged->unit);
    if (merged->is_instant == column->is_instant &&
        (!*unit || !*column->unit || strcmp(unit, column->unit) == 0))
        return number;
    problems_add_for_rank(
        &merge->problems, rank,
        tool_print("%s is left out: its unit or type (instant or delta) differs", name));
    return INCOMPARABLE;
}

/* All results of `stat` are one region, even if the ranks ran different commands. */
static size_t *find_paths(struct merge *merge, const struct result *result)
{
    size_t *paths = tool_allocate(result->paths.count, sizeof *paths);
    for (size_t i = 0; i < result->paths.count && !(result->is_stat && merge->paths.count); i++) {
        size_t parent = result->paths.nodes[i].parent, known = merge->paths.count;
        paths[i] = tree_find(&merge->paths, parent == TREE_TOP ? TREE_TOP : paths[parent],
                             tree_name(&result->paths, i));
        if (paths[i] == known)
            (void)ARRAY_ADD(merge->regions, known);
    }
    return paths;
}

static void add_row(struct merged_region *region, const struct result *result,
                    const struct row *row, const size_t *columns)
{
    region->calls += row->calls;
    region->rows += row->calls > 0;
    region->threads += !row->is_process || result->row_count == 1;
    for (size_t i = 0; i < row->width; i++) {
        const struct cell *cell = &row->cells[i];
        if (!cell->calls || columns[i] == INCOMPARABLE)
            continue;
        while (region->width <= columns[i])
            (void)ARRAY_ADD(region->tallies, region->width);
        struct tally *tally = &region->tallies[columns[i]];
        const struct column *column = &result->columns[i];
        bool is_first = !tally->threads.count && !tally->rank_process.count;
        tally->origin = is_first ? column->origin : quantity_merge(tally->origin, column->origin);
        tally->whole_rows += cell->calls == row->calls;
        long double value = column->is_instant ? cell->latest : cell->sum;
        add_sample(row->is_process ? &tally->rank_process : &tally->rank_threads, value);
        if (!row->is_process)
            add_sample(&tally->threads, value);
    }
}

/* Returns by how much that raises the host's greatest. */
static long double add_to_host(struct tally *tally, size_t host, long double value)
{
    while (tally->host_count <= host)
        (void)ARRAY_ADD(tally->by_host, tally->host_count);
    long double before = tally->by_host[host].max;
    add_sample(&tally->by_host[host], value);
    return tally->by_host[host].max - before;
}

static void close_rank(const struct merge *merge, struct merged_region *region, size_t host)
{
    region->ranks++;
    for (size_t i = 0; i < region->width; i++) {
        struct tally *tally = &region->tallies[i];
        const struct statistics *own =
            tally->rank_process.count ? &tally->rank_process : &tally->rank_threads;
        if (!own->count)
            continue;
        const struct merged_column *column = &merge->columns[i];
        long double value = column->is_instant || column->sharing ? own->max : own->sum;
        tally->total += column->sharing == SHARED_BY_NODE ? add_to_host(tally, host, value) : value;
        bool is_one_of_several =
            own->count > 1 || (column->sharing == SHARED_BY_NODE && tally->by_host[host].count > 1);
        if (column->sharing && is_one_of_several && !column->is_instant && !column->is_peak)
            tally->origin.flags |= QUANTITY_AT_LEAST;
        if (!tally->rank_threads.count)
            add_sample(&tally->threads, value);
        size_t count = tally->ranks.count;
        if (merge->keeps_by_rank)
            *ARRAY_ADD(tally->by_rank, count) = (struct rank_value){value, merge->rank_count};
        add_sample(&tally->ranks, value);
        tally->rank_threads = tally->rank_process = (struct statistics){0};
    }
}

void merge_add(struct merge *merge, const struct result *result, long long rank)
{
    size_t *columns = tool_allocate(result->names.count, sizeof *columns);
    for (size_t i = 0; i < result->names.count; i++)
        columns[i] = find_column(merge, result, i, rank);
    size_t *paths = find_paths(merge, result);
    for (size_t i = 0; i < result->row_count; i++)
        add_row(&merge->regions[paths[result->rows[i].path]], result, &result->rows[i], columns);
    size_t host = tree_find(&merge->hosts, TREE_TOP, result->host);
    for (size_t i = 0; i < result->paths.count; i++)
        close_rank(merge, &merge->regions[paths[i]], host);
    *ARRAY_ADD(merge->ranks, merge->rank_count) = rank;
    free(paths);
    free(columns);

    if (!merge->lost)
        merge->lost = json_object();
    json_object_update(merge->lost, result->lost);
    const char *text;
    json_t *calls;
    json_object_foreach(result->notes, text, calls)
    {
        problems_add_for_rank(&merge->problems, rank, tool_print("%s", text))->calls +=
            json_integer_value(calls);
    }
}

void merge_tell_differences(struct merge *merge)
{
    for (size_t i = 0; i < merge->names.count; i++) {
        const struct merged_column *column = &merge->columns[i];
        char *list = NULL;
        size_t kinds = 0;
        for (papillon_provenance_t kind = 0; kind <= PAPILLON_REPORTED; kind++) {
            if (!column->by_provenance[kind].count)
                continue;
            char *ranks = ranks_text(&column->by_provenance[kind]), *before = list;
            list = tool_print("%s%s%s in %s", before ? before : "", before ? "; " : "",
                              quantity_words((papillon_origin_t){kind, 0}).text, ranks);
            kinds++;
            free(before);
            free(ranks);
        }
        const char *name = tree_name(&merge->names, i);
        if (column->rank_count < merge->rank_count)
            problems_add(&merge->problems, tool_print("only some ranks have %s: %s", name, list));
        if (kinds > 1)
            problems_add(&merge->problems,
                         tool_print("the provenance of %s differs: %s", name, list));
        free(list);
    }
}

void merge_free(struct merge *merge)
{
    for (size_t i = 0; i < merge->paths.count; i++) {
        for (size_t j = 0; j < merge->regions[i].width; j++) {
            free(merge->regions[i].tallies[j].by_rank);
            free(merge->regions[i].tallies[j].by_host);
        }
        free(merge->regions[i].tallies);
    }
    for (size_t i = 0; i < merge->names.count; i++) {
        json_decref(merge->columns[i].unit);
        json_decref(merge->columns[i].spread);
        for (size_t j = 0; j < LENGTH(merge->columns[i].by_provenance); j++)
            free(merge->columns[i].by_provenance[j].ranges);
    }
    tree_free(&merge->paths);
    tree_free(&merge->names);
    tree_free(&merge->hosts);
    free(merge->regions);
    free(merge->columns);
    free(merge->ranks);
    json_decref(merge->lost);
}
