/* A result of `papillon stat`, for people. */
#include <string.h>

#include "papillon/render/print.h"
#include "papillon/render/table.h"

enum { VALUE_WIDTH = 18, MOST_NAME_WIDTH = 72, EVENTS_IN_A_TABLE = 4 };

static const struct {
    const char *unit, *shown;
    double size, least;
} larger_units[] = {{"ns", "ms", 1e6, 0}, {"bytes", "MiB", 1 << 20, 1 << 20}};

static struct numeral numeral_of(const struct measurement *measurement, const char **unit)
{
    double value = (double)measurement->number.value;
    *unit = measurement->unit;
    if (measurement->number.kind == NUMBER_REAL)
        return terminal_real(value, fabs(value) >= 1000                ? 0
                                    : fabs(value) >= 0.1 || value == 0 ? 2
                                                                       : 5);
    for (size_t i = 0; i < LENGTH(larger_units); i++) {
        if (strcmp(*unit, larger_units[i].unit) == 0 && value >= larger_units[i].least) {
            *unit = larger_units[i].shown;
            return terminal_real(value / larger_units[i].size, 2);
        }
    }
    return terminal_integer((long long)measurement->number.value);
}

struct widths {
    int unit, name;
};

static void widen(struct widths *widths, const struct measurement *measurement)
{
    const char *unit;
    int name = (int)strlen(measurement->name);
    numeral_of(measurement, &unit);
    widths->unit = (int)strlen(unit) > widths->unit ? (int)strlen(unit) : widths->unit;
    widths->name = name > widths->name && name <= MOST_NAME_WIDTH ? name : widths->name;
}

static void widen_for_all(struct widths *widths, struct measurements list)
{
    for (size_t i = 0; i < list.count; i++)
        widen(widths, &list.items[i]);
}

static void print_measurement(const struct measurement *measurement, struct widths widths)
{
    const char *unit;
    struct numeral numeral = numeral_of(measurement, &unit);
    unsigned flags = measurement->origin.flags;
    double mean = (double)measurement->number.value;
    terminal_print(stderr, STYLE_PLAIN, "%*s %-*s  %-*s  ", VALUE_WIDTH, numeral.text, widths.unit,
                   unit, widths.name, measurement->name);
    if (measurement->spread.is_known)
        fprintf(stderr, "+-%6.2f%%  ",
                mean != 0 ? 100 * (double)measurement->spread.deviation.value / mean : 0);
    terminal_print(stderr,
                   flags & ORIGIN_INCOMPLETE ? STYLE_BAD
                   : flags                   ? STYLE_WARNING
                                             : STYLE_FAINT,
                   "%s", origin_words(measurement->origin).text);
    fputc('\n', stderr);
}

void print_stat_interval(const struct stat_interval *interval)
{
    struct widths widths = {0};
    widen_for_all(&widths, interval->events);
    for (size_t i = 0; i < interval->metrics.count; i++)
        widen(&widths, &interval->metrics.items[i].measurement);
    terminal_print(stderr, STYLE_HEADING, "Up to %.3f s\n", (double)interval->end_ns / 1e9);
    for (size_t i = 0; i < interval->events.count; i++)
        print_measurement(&interval->events.items[i], widths);
    for (size_t i = 0; i < interval->metrics.count; i++)
        print_measurement(&interval->metrics.items[i].measurement, widths);
}

static void print_heading(const struct stat_result *result)
{
    fputc('\n', stderr);
    if (result->run.rank != RUN_UNSTATED)
        terminal_print(stderr, STYLE_HEADING, "Rank %lld: ", result->run.rank);
    for (size_t i = 0; i < result->run.command.count; i++)
        terminal_print(stderr, STYLE_HEADING, "%s ", result->run.command.items[i]);
    if (result->runs > 1)
        fprintf(stderr, "(mean of %lld runs, and standard deviation)", result->runs);
    fputs("\n\n", stderr);
}

/* Of the first event that the engine has counted any of. */
static void print_start_up(const struct stat_result *result)
{
    const struct measurements parts = result->breakdown.start_up;
    for (const struct measurement *part = parts.items; part < parts.items + parts.count; part++) {
        for (size_t i = 0; i < result->events.count; i++) {
            const struct measurement *whole = &result->events.items[i];
            if (whole->name != part->name || whole->number.value <= 0)
                continue;
            terminal_print(stderr, STYLE_FAINT,
                           "Start-up, before each program's entry point, is %.1f%% of %s.\n",
                           (double)(100 * part->number.value / whole->number.value), part->name);
            return;
        }
    }
}

static void print_correction(const struct stat_result *result)
{
    bool has_engine = false;
    unsigned flags = 0;
    for (size_t i = 0; i < result->events.count; i++)
        has_engine |= origin_is_engine(result->events.items[i].origin.provenance);
    for (size_t i = 0; i < result->resources.count; i++)
        flags |= result->resources.items[i].origin.flags;
    if (!has_engine || !(flags & PAPILLON_PERTURBED))
        return;
    terminal_print(stderr, STYLE_FAINT, "%s",
                   flags & ORIGIN_ROUGH
                       ? "This run was mostly translation, so it has no rates or IPC"
                       : "The cost of counting in software has been taken off the times");
    /* A running process has no start-up, and cannot be run again. */
    terminal_print(stderr, STYLE_FAINT, "%s.\n",
                   result->breakdown.start_up.count ? "; --clean-time times a native run"
                   : flags & ORIGIN_ROUGH           ? "; count for longer"
                                                    : "");
}

static void print_notes(const struct stat_result *result)
{
    for (size_t i = 0; i < result->uncounted.count; i++)
        terminal_print(stderr, STYLE_FAINT, "Not counted: %s: %s\n",
                       result->uncounted.items[i].name, result->uncounted.items[i].reason);
    for (size_t i = 0; i < result->problems.count; i++)
        terminal_print(stderr, STYLE_BAD, "Warning: %s\n", result->problems.items[i]);
    print_start_up(result);
    if (result->breakdown.caches)
        terminal_print(stderr, STYLE_FAINT, "Modelled: %s\n", result->breakdown.caches);
    print_correction(result);
}

/* A table of threads has these columns, then some of the events, then one for a warning. */
enum { PID, TID, NAME, EVENTS, MOST_COLUMNS = EVENTS + EVENTS_IN_A_TABLE + 1 };

static void add_thread(struct table *table, const struct stat_thread *thread, size_t first,
                       size_t count)
{
    char *cells[MOST_COLUMNS] = {tool_print("%d", thread->pid), tool_print("%d", thread->tid),
                                 tool_print("%s", thread->name)};
    bool is_incomplete = false;
    for (size_t i = 0; i < count; i++) {
        const struct measurement *event = &thread->events.items[first + i];
        const char *unit;
        struct numeral numeral = numeral_of(event, &unit);
        cells[EVENTS + i] = tool_print("%s%s%s", numeral.text, *unit ? " " : "", unit);
        is_incomplete |= (event->origin.flags & ORIGIN_INCOMPLETE) != 0;
    }
    cells[EVENTS + count] = is_incomplete ? tool_print("incomplete") : NULL;
    table_add(table, is_incomplete ? STYLE_BAD : STYLE_PLAIN, 0, (const char *const *)cells);
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        free(cells[i]);
}

/* Over all the threads, of which each has its own warning if it is incomplete. */
static const char *origin_of_column(const struct stat_breakdown *breakdown, size_t event)
{
    papillon_origin_t origin = breakdown->threads[0].events.items[event].origin;
    for (size_t i = 1; i < breakdown->thread_count; i++)
        origin = origin_merge(origin, breakdown->threads[i].events.items[event].origin);
    origin.flags &= ~ORIGIN_INCOMPLETE;
    return intern(origin_words(origin).text);
}

/* A row for each thread and a column for each event from `first` on, labelled at its foot. */
static void print_thread_table(const struct stat_breakdown *breakdown, size_t first, size_t count)
{
    struct table_column columns[MOST_COLUMNS] = {
        {"process", true}, {"thread", true}, {"name", false}};
    const char *foot[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < count; i++) {
        columns[EVENTS + i] =
            (struct table_column){breakdown->threads[0].events.items[first + i].name, true};
        foot[EVENTS + i] = origin_of_column(breakdown, first + i);
    }
    struct table table = {.file = stderr, .columns = columns, .column_count = EVENTS + count + 1};
    while (table_next_pass(&table)) {
        for (size_t i = 0; i < breakdown->thread_count; i++)
            add_thread(&table, &breakdown->threads[i], first, count);
        table_add(&table, STYLE_FAINT, 0, foot);
    }
    fputc('\n', stderr);
}

/* All threads have the same events. */
static void print_threads(const struct stat_breakdown *breakdown)
{
    size_t count = breakdown->thread_count ? breakdown->threads[0].events.count : 0;
    for (size_t first = 0; first < count; first += EVENTS_IN_A_TABLE)
        print_thread_table(breakdown, first,
                           count - first < EVENTS_IN_A_TABLE ? count - first : EVENTS_IN_A_TABLE);
    if (count)
        terminal_print(stderr, STYLE_HEADING, "All threads\n");
}

static void print_paragraph(struct measurements list, struct widths widths)
{
    for (size_t i = 0; i < list.count; i++)
        print_measurement(&list.items[i], widths);
    fputs(list.count ? "\n" : "", stderr);
}

static void print_metrics(struct metrics metrics)
{
    struct widths widths = {0};
    for (size_t i = 0; i < metrics.count; i++)
        widen(&widths, &metrics.items[i].measurement);
    for (size_t i = 0; i < metrics.count; i++)
        print_measurement(&metrics.items[i].measurement, widths);
    fputs(metrics.count ? "\n" : "", stderr);
}

void print_stat(const struct stat_result *result)
{
    struct widths widths = {0};
    widen_for_all(&widths, result->events);
    widen_for_all(&widths, result->resources);
    print_heading(result);
    print_threads(&result->breakdown);
    print_paragraph(result->events, widths);
    print_paragraph(result->resources, widths);
    print_metrics(result->metrics);
    print_notes(result);
}
