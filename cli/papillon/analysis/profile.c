#include "papillon/analysis/profile.h"

#include "papillon/analysis/call_graph.h"
#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"
#include "papillon/symbols/demangle.h"

struct ranked {
    struct tally tally;
    size_t number;
};

static int compare_ranked(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    if (a->tally.self != b->tally.self)
        return a->tally.self < b->tally.self ? 1 : -1;
    if (a->tally.total != b->tally.total)
        return a->tally.total < b->tally.total ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Takes over `rows`, and gives them by falling `key` and `total`. If `places` is given, it gets
 * the new place of each. */
static json_t *sorted(json_t *rows, const char *key, size_t *places)
{
    size_t count = json_array_size(rows);
    struct ranked *order = tool_allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(rows, i);
        order[i] = (struct ranked){{json_integer_value(json_object_get(row, key)),
                                    json_integer_value(json_object_get(row, "total"))},
                                   i};
    }
    qsort(order, count, sizeof *order, compare_ranked);
    json_t *result = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append(result, json_array_get(rows, order[i].number));
        if (places)
            places[order[i].number] = i;
    }
    free(order);
    json_decref(rows);
    return result;
}

static json_t *list_functions(const struct calls *calls, size_t *places)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < calls->function_keys.count; i++) {
        const struct function *function = &calls->functions[i];
        json_t *row = json_copy(function->description);
        json_object_update_new(row, json_pack("{sI sI}", "self", function->tally.self, "total",
                                              function->tally.total));
        json_array_append_new(rows, row);
    }
    return sorted(rows, "self", places);
}

static json_t *list_lines(const struct calls *calls)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < calls->lines.count; i++) {
        struct pair line = calls->lines.all[i];
        if (calls->line_values[i])
            json_array_append_new(
                rows, json_pack("{sO si sO sI}", "file", calls->files.nodes[line.second >> 32].name,
                                "line", (int)(uint32_t)line.second, "function",
                                json_object_get(calls->functions[line.first].description, "name"),
                                "self", calls->line_values[i]));
    }
    return sorted(rows, "self", NULL);
}

static json_t *list_paths(const struct calls *calls, const size_t *function_places)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < calls->paths.count; i++) {
        struct pair path = calls->paths.all[i];
        json_array_append_new(
            rows, json_pack("{so? sI sI sI}", "caller",
                            path.first ? json_integer((json_int_t)path.first - 1) : NULL,
                            "function", (json_int_t)function_places[path.second], "self",
                            calls->path_tallies[i].self, "total", calls->path_tallies[i].total));
    }
    return rows;
}

static json_t *over_ranks(const struct profile *profile)
{
    size_t count = json_array_size(profile->by_rank);
    long long least = profile->total, most = 0;
    for (size_t i = 0; i < count; i++) {
        long long value = json_integer_value(json_array_get(profile->by_rank, i));
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    double mean = (double)profile->total / (double)count;
    return json_pack("{sI sf sI sf}", "min", least, "mean", mean, "max", most, "imbalance",
                     most > least ? (double)most / mean - 1 : 0);
}

static json_t *describe_event(const struct profile *profile)
{
    const json_t *recorded = json_object_get(profile->head, "event");
    json_t *event = quantity_make(quantity_text(recorded, "name"), json_integer(profile->total),
                                  quantity_text(recorded, "unit"), profile->origin);
    json_object_update_new(event,
                           json_pack("{sO sI so}", "period", json_object_get(recorded, "period"),
                                     "samples", profile->samples, "ranks", over_ranks(profile)));
    return event;
}

static json_t *describe_memory(const struct profile *profile)
{
    json_t *memory = json_pack("{ss so? sO}", "unit", "bytes", "peak",
                               profile->peak_memory ? json_integer(profile->peak_memory) : NULL,
                               "series", profile->memory);
    quantity_set_origin(
        memory, (papillon_origin_t){PAPILLON_KERNEL,
                                    (profile->is_memory_perturbed ? PAPILLON_PERTURBED : 0) |
                                        (profile->origin.flags & QUANTITY_INCOMPLETE)});
    return memory;
}

static json_t *title_of(const json_t *command)
{
    char *text = tool_print("%s", "");
    for (size_t i = 0; i < json_array_size(command); i++) {
        char *longer =
            tool_print("%s%s%s", text, i ? " " : "", json_string_value(json_array_get(command, i)));
        free(text);
        text = names_shorten(longer);
        free(longer);
    }
    json_t *title = json_string(text);
    free(text);
    return title;
}

json_t *profile_document(struct profile *profile, const char *folder)
{
    struct calls calls = {0};
    calls_resolve(&calls, profile, folder);
    size_t *function_places = tool_allocate(calls.function_keys.count, sizeof *function_places);
    json_t *functions = list_functions(&calls, function_places),
           *command = json_object_get(profile->head, "command");
    json_t *report = json_pack(
        "{ss si ss so sO sO so? so so sO so so so so so}", "format", "papillon-report",
        "format_version", 1, "kind", "profile", "title", title_of(command), "command", command,
        "ranks", profile->ranks, "exit_status",
        profile->has_ended ? json_integer(profile->exit_status) : NULL, "problems",
        problems_finish(&profile->problems, profile->names_ranks), "event", describe_event(profile),
        "by_rank", profile->by_rank, "functions", functions, "lines", list_lines(&calls), "threads",
        sorted(json_incref(profile->threads), "value", NULL), "calls",
        list_paths(&calls, function_places), "memory", describe_memory(profile));
    if (!report)
        tool_fail("out of memory");
    free(function_places);
    calls_free(&calls);
    return report;
}
