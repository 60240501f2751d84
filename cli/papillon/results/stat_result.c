/* A result of `papillon stat`, as one call of a region that is named after the command. */
#include <math.h>

#include "papillon/results/formats.h"
#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"

static size_t add_path(struct result *result)
{
    const json_t *words = json_object_get(result->head, "command");
    char *line = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&line, &size);
    for (size_t i = 0; stream && i < json_array_size(words); i++)
        if (json_is_string(json_array_get(words, i)))
            fprintf(stream, "%s%s", i ? " " : "", json_string_value(json_array_get(words, i)));
    if (!stream || fclose(stream) != 0)
        tool_fail("out of memory");
    size_t path = tree_find(&result->paths, TREE_TOP, size ? line : "command");
    free(line);
    return path;
}

static void take_quantities(struct result *result, struct scanner *scanner, struct row *row,
                            const json_t *holder, const char *key)
{
    const json_t *quantities = json_object_get(holder, key);
    for (size_t i = 0; i < json_array_size(quantities); i++) {
        const json_t *quantity = json_array_get(quantities, i);
        const char *name = quantity_text(quantity, "name");
        long double value;
        if (!*name || !result_number(json_object_get(quantity, "value"), &value) || isnan(value)) {
            scanner_fail(scanner, "entry %zu of its %s lacks a name or a number", i + 1, key);
            return;
        }
        size_t known = result->names.count, column = tree_find(&result->names, TREE_TOP, name);
        if (column == known)
            *ARRAY_ADD(result->columns, known) = (struct column){
                quantity_text(quantity, "unit"), quantity_origin(quantity),
                .is_peak = strcmp(key, "resources") == 0 ||
                           (quantity_origin(quantity).flags & QUANTITY_GREATEST),
                .sharing = result_sharing(quantity), .spread = json_object_get(quantity, "spread")};
        if (column >= row->width || !row->cells[column].calls) /* it may have been named twice */
            result_add_value(row, column, value, 1);
    }
}

void totals_take(struct result *result, struct scanner *scanner)
{
    const json_t *head = result->head;
    if (!json_is_array(json_object_get(head, "events")))
        scanner_fail(scanner, "it has no array of events");
    size_t path = add_path(result);
    struct row *row = result_add_row(result, path);
    row->is_process = true;
    row->calls = 1;
    take_quantities(result, scanner, row, head, "events");
    take_quantities(result, scanner, row, head, "resources");

    const json_t *threads = json_object_get(head, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++)
        take_quantities(result, scanner, result_add_row(result, path), json_array_get(threads, i),
                        "events");
    const json_t *unavailable = json_object_get(head, "unavailable");
    for (size_t i = 0; i < json_array_size(unavailable); i++)
        result_note_uncounted(result, json_array_get(unavailable, i));
    const json_t *problems = json_object_get(head, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++)
        if (json_is_string(json_array_get(problems, i)))
            result_note(result, tool_print("%s", json_string_value(json_array_get(problems, i))),
                        0);
}
