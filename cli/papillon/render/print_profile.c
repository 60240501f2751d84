/* A profile, for people. */
#include <string.h>
#include <unistd.h>

#include "papillon/analysis/profile_forms.h"
#include "papillon/render/table.h"
#include "papillon/results/measurement.h"
#include "papillon/symbols/demangle.h"

struct page {
    const json_t *report, *event;
    bool is_time;
    size_t rows;
    FILE *file;
};

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Time is in milliseconds. */
static struct numeral amount(const struct page *page, const json_t *object, const char *key)
{
    double value = number_of(object, key);
    return page->is_time ? terminal_real(value / 1e6, value && value < 1e5 ? 3 : 1)
                         : table_number(json_object_get(object, key));
}

static struct numeral share(const struct page *page, const json_t *row, const char *key)
{
    struct numeral numeral;
    double total = number_of(page->event, "value");
    snprintf(numeral.text, sizeof numeral.text, "%.1f%%",
             total ? 100 * number_of(row, key) / total : 0);
    return numeral;
}

static const char *from_here(const char *path)
{
    char *here = getcwd(NULL, 0);
    size_t length = here ? strlen(here) : 0;
    bool is_inside = here && strncmp(path, here, length) == 0 && path[length] == '/';
    free(here);
    return is_inside ? path + length + 1 : path;
}

static void add_function(const struct page *page, struct table *table, const json_t *row)
{
    char *name = names_shorten(quantity_text(row, "name"));
    table_add(table, STYLE_PLAIN, 0,
              (const char *[]){share(page, row, "self").text, amount(page, row, "self").text,
                               share(page, row, "total").text,
                               basename(quantity_text(row, "module")), name});
    free(name);
}

static void add_line(const struct page *page, struct table *table, const json_t *row)
{
    char *name = names_shorten(quantity_text(row, "function"));
    char *line =
        tool_print("%s:%.0f", from_here(quantity_text(row, "file")), number_of(row, "line"));
    table_add(table, STYLE_PLAIN, 0,
              (const char *[]){share(page, row, "self").text, amount(page, row, "self").text, line,
                               name});
    free(line);
    free(name);
}

static void add_thread(const struct page *page, struct table *table, const json_t *row)
{
    static const char *const keys[] = {"rank", "pid", "tid"};
    char ids[LENGTH(keys)][24] = {""};
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (json_is_integer(json_object_get(row, keys[i])))
            snprintf(ids[i], sizeof *ids, "%.0f", number_of(row, keys[i]));
    table_add(table, STYLE_PLAIN, 0,
              (const char *[]){share(page, row, "value").text, amount(page, row, "value").text,
                               ids[0], ids[1], ids[2], quantity_text(row, "name")});
}

/* The second column has the amounts, and gets their unit as its title. */
static const struct listing {
    const char *list, *heading, *none;
    void (*add)(const struct page *, struct table *, const json_t *row);
    struct table_column columns[TABLE_MOST_COLUMNS];
} listings[] = {
    {"functions",
     "Functions",
     "Nothing was counted.",
     add_function,
     {{"Self", true}, {"", true}, {"Total", true}, {"Module", false}, {"Function", false}}},
    {"lines",
     "Source lines",
     "No sample fell in code that was built with -g.",
     add_line,
     {{"Self", true}, {"", true}, {"Line", false}, {"Function", false}}},
    {"threads",
     "Threads",
     "None was followed.",
     add_thread,
     {{"Total", true},
      {"", true},
      {"Rank", true},
      {"Process", true},
      {"Thread", true},
      {"Name", false}}},
};

static void print_listing(const struct page *page, struct listing listing)
{
    const json_t *rows = json_object_get(page->report, listing.list);
    const char *unit = page->is_time ? "ms" : quantity_text(page->event, "unit");
    struct table table = {.columns = listing.columns};
    while (listing.columns[table.column_count].title)
        table.column_count++;
    listing.columns[1].title = *unit ? unit : "Events";
    terminal_print(page->file, STYLE_HEADING, "\n%s (provenance: %s)\n", listing.heading,
                   quantity_words(quantity_origin(page->event)).text);
    size_t count = json_array_size(rows), shown = count < page->rows ? count : page->rows;
    for (size_t i = 0; i < shown; i++)
        listing.add(page, &table, json_array_get(rows, i));
    table_finish(&table, page->file);
    if (count == 0)
        terminal_print(page->file, STYLE_PLAIN, "%s\n", listing.none);
    else if (shown < count)
        terminal_print(page->file, STYLE_FAINT, "and %s more\n",
                       terminal_integer((long long)(count - shown)).text);
}

static void print_summary(const struct page *page)
{
    const json_t *event = page->event, *memory = json_object_get(page->report, "memory"),
                 *spread = json_object_get(event, "ranks");
    const char *unit = page->is_time ? "ms" : quantity_text(event, "unit"), *gap = *unit ? " " : "";
    size_t ranks = json_array_size(json_object_get(page->report, "ranks"));
    terminal_print(page->file, STYLE_HEADING, "%s\n", quantity_text(page->report, "title"));
    terminal_print(
        page->file, STYLE_PLAIN, "%s: %s%s%s (%s), in %s sample%s, one for every %s%s%s\n",
        quantity_text(event, "name"), amount(page, event, "value").text, gap, unit,
        quantity_words(quantity_origin(event)).text,
        table_number(json_object_get(event, "samples")).text,
        number_of(event, "samples") == 1 ? "" : "s", amount(page, event, "period").text, gap, unit);
    if (ranks > 1)
        terminal_print(page->file, STYLE_PLAIN,
                       "Over %s ranks: min %s, mean %s, max %s%s%s, imbalance %.1f%%\n",
                       terminal_integer((long long)ranks).text, amount(page, spread, "min").text,
                       amount(page, spread, "mean").text, amount(page, spread, "max").text, gap,
                       unit, 100 * number_of(spread, "imbalance"));
    if (number_of(memory, "peak"))
        terminal_print(page->file, STYLE_PLAIN, "Peak memory of one process: %s MiB (%s)\n",
                       terminal_real(number_of(memory, "peak") / (1 << 20), 1).text,
                       quantity_words(quantity_origin(memory)).text);
    if (number_of(page->report, "exit_status"))
        terminal_print(page->file, STYLE_WARNING, "The command ended with status %.0f\n",
                       number_of(page->report, "exit_status"));
}

void profile_print(const json_t *report, size_t rows, FILE *file)
{
    const json_t *event = json_object_get(report, "event");
    struct page page = {report, event, strcmp(quantity_text(event, "unit"), "ns") == 0, rows, file};
    print_summary(&page);
    for (size_t i = 0; i < LENGTH(listings); i++)
        print_listing(&page, listings[i]);
}
