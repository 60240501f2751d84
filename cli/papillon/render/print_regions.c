/* The regions of a job, for people. */
#include "papillon/render/print.h"
#include "papillon/render/table.h"

enum { NAME, VALUE, UNIT, OVER, MIN, MEAN, MAX, IMBALANCE, PROVENANCE, COLUMN_COUNT };

static const struct table_column columns[COLUMN_COUNT] = {
    {"", false},    {"Total", true}, {"", false},         {"Over", false},       {"Min", true},
    {"Mean", true}, {"Max", true},   {"Imbalance", true}, {"Provenance", false},
};

/* Adds a row of `cells`, with the balance in its columns. */
static void add_balance(struct table *table, size_t depth, const char *const *cells,
                        const char *over, const struct balance *balance)
{
    char percentage[64] = "";
    if (balance->imbalance.kind)
        snprintf(percentage, sizeof percentage, "%s%%",
                 terminal_real(100 * (double)balance->imbalance.value, 1).text);
    table_add(table, STYLE_PLAIN, depth,
              (const char *[]){cells[NAME], cells[VALUE], cells[UNIT], over,
                               table_number(balance->min).text, table_number(balance->mean).text,
                               table_number(balance->max).text, percentage, cells[PROVENANCE]});
}

static void add_measurement(struct table *table, size_t depth,
                            const struct measurement *measurement)
{
    table_add(table, STYLE_PLAIN, depth,
              (const char *[COLUMN_COUNT]){
                  measurement->name, table_number(measurement->number).text,
                  measurement->unit, [PROVENANCE] = origin_words(measurement->origin).text});
}

static void add_value(struct table *table, const struct region *region,
                      const struct region_value *value)
{
    const struct measurement *total = &value->measurement;
    bool has_threads = region->thread_count > region->rank_count && !value->is_per_process;
    bool has_ranks = region->rank_count > 1;
    if (!has_threads && !has_ranks) {
        add_measurement(table, region->depth + 1, total);
        return;
    }
    struct numeral number = table_number(total->number);
    struct origin_words origin = origin_words(total->origin);
    const char *cells[COLUMN_COUNT] = {value->is_summed ? total->name
                                                        : intern_print("%s (max)", total->name),
                                       number.text, total->unit, [PROVENANCE] = origin.text};
    if (has_threads) {
        add_balance(table, region->depth + 1, cells, "threads", &value->over_threads);
        cells[NAME] = cells[VALUE] = cells[UNIT] = NULL;
    }
    if (has_ranks)
        add_balance(table, region->depth + 1, cells, "ranks", &value->over_ranks);
}

static void add_heading(struct table *table, const struct region *region)
{
    char threads[64] = "", idle[64] = "", ranks[64] = "";
    if (region->thread_count > region->rank_count)
        snprintf(threads, sizeof threads, ", %s threads",
                 terminal_integer((long long)region->thread_count).text);
    if (region->idle_thread_count)
        snprintf(idle, sizeof idle, " (%s idle)",
                 terminal_integer((long long)region->idle_thread_count).text);
    if (region->rank_count > 1)
        snprintf(ranks, sizeof ranks, ", %s ranks",
                 terminal_integer((long long)region->rank_count).text);
    char *heading =
        tool_print("%s: %s call%s%s%s%s", region->name, table_number(region->calls).text,
                   region->calls.value == 1 ? "" : "s", threads, idle, ranks);
    table_add_heading(table, region->depth, heading);
    free(heading);
}

static void add_regions(struct table *table, const struct region_summary *summary)
{
    for (size_t i = 0; i < summary->region_count; i++) {
        struct region region = region_summary_get(summary, i);
        add_heading(table, &region);
        for (size_t j = 0; j < region.value_count; j++)
            add_value(table, &region, &region.values[j]);
        for (size_t j = 0; j < region.metrics.count; j++)
            add_measurement(table, region.depth + 1, &region.metrics.items[j].measurement);
        region_free(&region);
    }
}

void print_regions(const struct region_summary *summary, FILE *file)
{
    struct table table = {.file = file, .columns = columns, .column_count = COLUMN_COUNT};
    while (table_next_pass(&table))
        add_regions(&table, summary);
    if (!summary->region_count)
        terminal_print(file, STYLE_PLAIN, "No region was completed in %s.\n", summary->title);
}
