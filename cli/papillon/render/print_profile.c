/* A profile, for people. */
#include <string.h>
#include <unistd.h>

#include "papillon/render/print.h"
#include "papillon/render/table.h"

static bool is_time(const struct profile *profile)
{
    return strcmp(profile->event.unit, "ns") == 0;
}

static const char *shown_unit(const struct profile *profile)
{
    return is_time(profile) ? "ms" : profile->event.unit;
}

/* In the shown unit. */
static struct numeral shown(const struct profile *profile, struct number number)
{
    double value = (double)number.value;
    return is_time(profile) ? terminal_real(value / 1e6, value && value < 1e5 ? 3 : 1)
                            : table_number(number);
}

static struct numeral amount(const struct profile *profile, long long value)
{
    return shown(profile, number_integer(value));
}

static struct numeral share(const struct profile *profile, long long value)
{
    struct numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, "%.1f%%",
             profile_total(profile) ? 100 * (double)value / (double)profile_total(profile) : 0);
    return numeral;
}

static struct numeral identifier(long long value)
{
    struct numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, "%lld", value);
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

static void add_function(const struct profile *profile, struct table *table, size_t row)
{
    const struct function *function = &profile->graph.functions[row];
    char *name = terminal_shorten(function->name);
    table_add(table, STYLE_PLAIN, 0,
              (const char *[]){share(profile, function->cost.self).text,
                               amount(profile, function->cost.self).text,
                               share(profile, function->cost.total).text,
                               function->module ? basename(function->module) : NULL, name});
    free(name);
}

static void add_line(const struct profile *profile, struct table *table, size_t row)
{
    const struct source_line *line = &profile->graph.lines[row];
    char *name = terminal_shorten(line->function);
    char *place = tool_print("%s:%d", from_here(line->file), line->line);
    table_add(table, STYLE_PLAIN, 0,
              (const char *[]){share(profile, line->self).text, amount(profile, line->self).text,
                               place, name});
    free(place);
    free(name);
}

static void add_thread(const struct profile *profile, struct table *table, size_t row)
{
    const struct profile_thread *thread = &profile->threads[row];
    struct numeral rank = identifier((long long)thread->rank.value);
    table_add(table, STYLE_PLAIN, 0,
              (const char *[]){share(profile, thread->value).text,
                               amount(profile, thread->value).text,
                               thread->rank.kind ? rank.text : NULL, identifier(thread->pid).text,
                               identifier(thread->tid).text, thread->name});
}

/* The second column has the amounts, and gets their unit as its title. */
struct listing {
    const char *heading, *none;
    void (*add)(const struct profile *, struct table *, size_t row);
    struct table_column columns[TABLE_MOST_COLUMNS];
};

static const struct listing functions = {
    "Functions",
    "Nothing was counted.",
    add_function,
    {{"Self", true}, {"", true}, {"Total", true}, {"Module", false}, {"Function", false}}};

static const struct listing lines = {
    "Source lines",
    "No sample fell in code that was built with -g.",
    add_line,
    {{"Self", true}, {"", true}, {"Line", false}, {"Function", false}}};

static const struct listing threads = {"Threads",
                                       "None was followed.",
                                       add_thread,
                                       {{"Total", true},
                                        {"", true},
                                        {"Rank", true},
                                        {"Process", true},
                                        {"Thread", true},
                                        {"Name", false}}};

static void print_listing(const struct profile *profile, struct listing listing, size_t count,
                          size_t most, FILE *file)
{
    struct table table = {.file = file, .columns = listing.columns};
    while (listing.columns[table.column_count].title)
        table.column_count++;
    listing.columns[1].title = *profile->event.unit ? shown_unit(profile) : "Events";
    terminal_print(file, STYLE_HEADING, "\n%s (provenance: %s)\n", listing.heading,
                   origin_words(profile->event.origin).text);
    while (table_next_pass(&table))
        for (size_t row = 0; row < count && row < most; row++)
            listing.add(profile, &table, row);
    if (count == 0)
        terminal_print(file, STYLE_PLAIN, "%s\n", listing.none);
    else if (count > most)
        terminal_print(file, STYLE_FAINT, "and %s more\n",
                       terminal_integer((long long)(count - most)).text);
}

static void print_summary(const struct profile *profile, FILE *file)
{
    const char *unit = shown_unit(profile), *gap = *unit ? " " : "";
    terminal_print(file, STYLE_HEADING, "%s\n", profile->title);
    terminal_print(file, STYLE_PLAIN, "%s: %s%s%s (%s), in %s sample%s, one for every %s%s%s\n",
                   profile->event.name, amount(profile, profile_total(profile)).text, gap, unit,
                   origin_words(profile->event.origin).text,
                   terminal_integer(profile->samples).text, profile->samples == 1 ? "" : "s",
                   amount(profile, profile->period).text, gap, unit);
    if (profile->job.rank_count > 1)
        terminal_print(file, STYLE_PLAIN,
                       "Over %s ranks: min %s, mean %s, max %s%s%s, imbalance %.1f%%\n",
                       terminal_integer((long long)profile->job.rank_count).text,
                       shown(profile, profile->over_ranks.min).text,
                       shown(profile, profile->over_ranks.mean).text,
                       shown(profile, profile->over_ranks.max).text, gap, unit,
                       100 * (double)profile->over_ranks.imbalance.value);
    if (profile->peak_memory)
        terminal_print(file, STYLE_PLAIN, "Peak memory of one process: %s MiB (%s)\n",
                       terminal_real((double)profile->peak_memory / (1 << 20), 1).text,
                       origin_words(profile->memory_origin).text);
    if (profile->exit_status.value != 0)
        terminal_print(file, STYLE_WARNING, "The command ended with status %.0Lf\n",
                       profile->exit_status.value);
}

void print_profile(const struct profile *profile, size_t rows, FILE *file)
{
    print_summary(profile, file);
    print_listing(profile, functions, profile->graph.function_count, rows, file);
    print_listing(profile, lines, profile->graph.line_count, rows, file);
    print_listing(profile, threads, profile->thread_count, rows, file);
}
