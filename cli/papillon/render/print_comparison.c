/* The table of `papillon diff`. */
#include <string.h>

#include "papillon/render/print.h"
#include "papillon/render/table.h"

static const struct {
    const char *word;
    enum style style;
} verdicts[] = {
    [VERDICT_UNJUDGED] = {"not judged", STYLE_FAINT},
    [VERDICT_ADDED] = {"new", STYLE_PLAIN},
    [VERDICT_REMOVED] = {"removed", STYLE_PLAIN},
    [VERDICT_PASSED] = {"ok", STYLE_GOOD},
    [VERDICT_WITHIN_SLACK] = {"ok (slack)", STYLE_GOOD},
    [VERDICT_REGRESSED] = {"REGRESSION", STYLE_BAD},
    [VERDICT_MISSING] = {"MISSING", STYLE_WARNING},
    [VERDICT_INCOMPLETE] = {"INCOMPLETE", STYLE_WARNING},
    [VERDICT_OTHER_UNIT] = {"OTHER UNIT", STYLE_WARNING},
    [VERDICT_OTHER_PROVENANCE] = {"OTHER PROVENANCE", STYLE_WARNING},
    [VERDICT_IMPOSSIBLE] = {"IMPOSSIBLE", STYLE_WARNING},
};

static const struct table_column columns[] = {
    {"", false},      {"Old", true},      {"New", true},         {"", false},
    {"Change", true}, {"Verdict", false}, {"Provenance", false},
};

static struct numeral describe_side(const struct region_value *value)
{
    return value ? table_number(value->measurement.number) : (struct numeral){"-"};
}

static struct numeral describe_change(const struct compared_value *value)
{
    struct numeral change = {""};
    if (!value->sides[OLD] || !value->sides[NEW])
        return change;
    long double old = value->sides[OLD]->measurement.number.value;
    long double rise = value->sides[NEW]->measurement.number.value - old;
    if (rise == 0 || old == 0)
        return rise == 0 ? (struct numeral){"0%"} : (struct numeral){"from 0"};
    long double percentage = 100 * rise / fabsl(old);
    snprintf(change.text, sizeof change.text, fabsl(percentage) < 1e9 ? "%+.2Lf%%" : "%+.2Le%%",
             percentage);
    return change;
}

static void add_value(struct table *table, size_t depth, const struct compared_value *value)
{
    const struct measurement *new = compared_value_side(value, NEW);
    struct origin_words before = origin_words(compared_value_side(value, OLD)->origin);
    struct origin_words after = origin_words(new->origin);
    const char *origin = strcmp(before.text, after.text) == 0
                             ? after.text
                             : intern_print("%s -> %s", before.text, after.text);
    table_add(table, verdicts[value->verdict].style, depth,
              (const char *[]){value->name, describe_side(value->sides[OLD]).text,
                               describe_side(value->sides[NEW]).text, new->unit,
                               describe_change(value).text, verdicts[value->verdict].word, origin});
}

static void add_heading(struct table *table, const struct compared_region *region)
{
    struct numeral old = table_number(region->sides[OLD].calls);
    struct numeral new = table_number(region->sides[NEW].calls);
    char *heading =
        strcmp(old.text, new.text) == 0
            ? tool_print("%s: %s call%s", region->name, new.text, strcmp(new.text, "1") ? "s" : "")
            : tool_print("%s: %s -> %s calls", region->name, *old.text ? old.text : "0",
                         *new.text ? new.text : "0");
    table_add_heading(table, region->depth, heading);
    free(heading);
}

static void add_regions(struct table *table, const struct comparison *comparison)
{
    bool has_headings = !comparison->sides[OLD]->is_stat;
    for (size_t i = 0; i < comparison->region_count; i++) {
        struct compared_region region = comparison_get(comparison, i);
        if (has_headings)
            add_heading(table, &region);
        for (size_t j = 0; j < region.values.count; j++)
            add_value(table, region.depth + has_headings, &region.values.items[j]);
        compared_region_free(&region);
    }
}

void print_comparison(const struct comparison *comparison, FILE *file)
{
    struct table table = {.file = file, .columns = columns, .column_count = LENGTH(columns)};
    while (table_next_pass(&table))
        add_regions(&table, comparison);
}
