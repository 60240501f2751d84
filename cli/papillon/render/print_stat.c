#include "papillon/render/print_stat.h"

#include <math.h>
#include <string.h>

#include "papillon/render/table.h"
#include "papillon/results/measurement.h"
#include "papillon/support/terminal.h"

enum { VALUE_WIDTH = 18, MOST_NAME_WIDTH = 44, EVENTS_IN_A_TABLE = 4 };

static const struct {
    const char *unit, *shown;
    double size, least;
} larger_units[] = {{"ns", "ms", 1e6, 0}, {"bytes", "MiB", 1 << 20, 1 << 20}};

static struct numeral numeral_of(const json_t *quantity, const char **unit)
{
    const json_t *value = json_object_get(quantity, "value");
    double number = json_number_value(value);
    *unit = quantity_text(quantity, "unit");
    for (size_t i = 0; i < LENGTH(larger_units); i++) {
        if (strcmp(*unit, larger_units[i].unit) == 0 && json_is_integer(value) &&
            number >= larger_units[i].least) {
            *unit = larger_units[i].shown;
            return terminal_real(number / larger_units[i].size, 2);
        }
    }
    if (json_is_integer(value))
        return terminal_integer(json_integer_value(value));
    return terminal_real(number, fabs(number) >= 1000                 ? 0
                                 : fabs(number) >= 0.1 || number == 0 ? 2
                                                                      : 5);
}

struct widths {
    int unit, name;
};

static void widen(struct widths *widths, const json_t *holder, const char *key)
{
    const json_t *quantity;
    EACH(quantity, holder, key)
    {
        const char *unit;
        int name = (int)strlen(quantity_text(quantity, "name"));
        numeral_of(quantity, &unit);
        widths->unit = (int)strlen(unit) > widths->unit ? (int)strlen(unit) : widths->unit;
        widths->name = name > widths->name && name <= MOST_NAME_WIDTH ? name : widths->name;
    }
}

static void show_quantity(const json_t *quantity, struct widths widths)
{
    const char *unit;
    struct numeral numeral = numeral_of(quantity, &unit);
    papillon_origin_t origin = quantity_origin(quantity);
    const json_t *spread = json_object_get(quantity, "spread");
    double mean = json_number_value(json_object_get(quantity, "value"));
    terminal_print(stderr, STYLE_PLAIN, "%*s %-*s  %-*s  ", VALUE_WIDTH, numeral.text, widths.unit,
                   unit, widths.name, quantity_text(quantity, "name"));
    if (spread)
        fprintf(stderr, "+-%6.2f%%  ",
                mean != 0 ? 100 * json_number_value(json_object_get(spread, "deviation")) / mean
                          : 0);
    terminal_print(stderr,
                   origin.flags & QUANTITY_INCOMPLETE ? STYLE_BAD
                   : origin.flags                     ? STYLE_WARNING
                                                      : STYLE_FAINT,
                   "%s", quantity_words(origin).text);
    fputc('\n', stderr);
}

static void show_all(const json_t *holder, const char *key, struct widths widths)
{
    const json_t *quantity;
    EACH(quantity, holder, key)
    show_quantity(quantity, widths);
}

void show_interval(const json_t *interval)
{
    struct widths widths = {0};
    widen(&widths, interval, "events");
    terminal_print(stderr, STYLE_HEADING, "Up to %.3f s\n",
                   json_number_value(json_object_get(interval, "end_ns")) / 1e9);
    show_all(interval, "events", widths);
}

static void show_heading(const json_t *result)
{
    const json_t *word, *rank = json_object_get(result, "rank");
    json_int_t runs = json_integer_value(json_object_get(result, "runs"));
    fputc('\n', stderr);
    if (json_is_integer(rank))
        terminal_print(stderr, STYLE_HEADING, "Rank %lld: ", json_integer_value(rank));
    EACH(word, result, "command")
    terminal_print(stderr, STYLE_HEADING, "%s ", json_string_value(word));
    if (runs > 1)
        fprintf(stderr, "(mean of %lld runs, and standard deviation)", runs);
    fputs("\n\n", stderr);
}

static void show_notes(const json_t *result)
{
    const json_t *note, *quantity;
    bool is_perturbed = false, is_engines = false;
    EACH(note, result, "unavailable")
    terminal_print(stderr, STYLE_FAINT, "Not counted: %s: %s\n", quantity_text(note, "name"),
                   quantity_text(note, "reason"));
    EACH(note, result, "problems")
    terminal_print(stderr, STYLE_BAD, "Warning: %s\n", json_string_value(note));
    EACH(quantity, result, "events")
    is_engines |= quantity_is_engines(quantity_origin(quantity).provenance);
    if (is_engines)
        terminal_print(stderr, STYLE_FAINT,
                       "Software counts are of user code, from when the dynamic linker has loaded "
                       "each program.\n");
    EACH(quantity, result, "resources")
    is_perturbed |= (quantity_origin(quantity).flags & PAPILLON_PERTURBED) != 0;
    if (is_perturbed && is_engines)
        terminal_print(stderr, STYLE_FAINT,
                       "Counting in software slows the command; --clean-time takes what is "
                       "perturbed from a native run.\n");
}

static char *thread_cell(const json_t *quantity)
{
    const char *unit;
    struct numeral numeral = numeral_of(quantity, &unit);
    return tool_print("%s%s%s", numeral.text, *unit ? " " : "", unit);
}

/* A row for each thread and a column for each event from `first` on, labelled at its foot. */
static void show_thread_table(const json_t *result, size_t first, size_t count)
{
    enum { PID, TID, NAME, EVENTS, MOST = EVENTS + EVENTS_IN_A_TABLE + 1 };
    struct table_column columns[MOST] = {{"process", true}, {"thread", true}, {"name", false}};
    struct table table = {.columns = columns, .column_count = EVENTS + count + 1};
    struct origin_words labels[MOST];
    papillon_origin_t origins[MOST];
    const char *foot[MOST] = {0};
    const json_t *thread;
    EACH(thread, result, "threads")
    {
        char *cells[MOST] = {tool_print("%lld", json_integer_value(json_object_get(thread, "pid"))),
                             tool_print("%lld", json_integer_value(json_object_get(thread, "tid"))),
                             tool_print("%s", quantity_text(thread, "name"))};
        unsigned flags = 0;
        for (size_t i = EVENTS; i < EVENTS + count; i++) {
            const json_t *quantity =
                json_array_get(json_object_get(thread, "events"), first + i - EVENTS);
            papillon_origin_t origin = quantity_origin(quantity);
            flags |= origin.flags;
            origin.flags &= ~QUANTITY_INCOMPLETE;
            origins[i] = foot[i] ? quantity_merge(origins[i], origin) : origin;
            labels[i] = quantity_words(origins[i]);
            foot[i] = labels[i].text;
            columns[i] = (struct table_column){quantity_text(quantity, "name"), true};
            cells[i] = thread_cell(quantity);
        }
        cells[EVENTS + count] = flags & QUANTITY_INCOMPLETE ? tool_print("incomplete") : NULL;
        table_add(&table, cells[EVENTS + count] ? STYLE_BAD : STYLE_PLAIN, 0,
                  (const char *const *)cells);
        for (size_t i = 0; i < MOST; i++)
            free(cells[i]);
    }
    table_add(&table, STYLE_FAINT, 0, foot);
    table_finish(&table, stderr);
    fputc('\n', stderr);
}

static void show_threads(const json_t *result)
{
    const json_t *thread = json_array_get(json_object_get(result, "threads"), 0);
    size_t count = json_array_size(json_object_get(thread, "events"));
    for (size_t first = 0; first < count; first += EVENTS_IN_A_TABLE)
        show_thread_table(result, first,
                          count - first < EVENTS_IN_A_TABLE ? count - first : EVENTS_IN_A_TABLE);
    if (count)
        terminal_print(stderr, STYLE_HEADING, "All threads\n");
}

static void show_part(const json_t *result, const char *key, struct widths widths)
{
    show_all(result, key, widths);
    fputs(json_array_size(json_object_get(result, key)) ? "\n" : "", stderr);
}

void show_text(const json_t *result)
{
    struct widths counts = {0}, metrics = {0};
    widen(&counts, result, "events");
    widen(&counts, result, "resources");
    widen(&metrics, result, "metrics");
    show_heading(result);
    show_threads(result);
    show_part(result, "events", counts);
    show_part(result, "resources", counts);
    show_part(result, "metrics", metrics);
    show_notes(result);
}
