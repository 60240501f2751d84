#include "papillon/render/print_comparison.h"

#include <math.h>
#include <string.h>

#include "papillon/render/table.h"
#include "papillon/results/measurement.h"
#include "papillon/results/path_tree.h"
#include "papillon/support/containers.h"
#include "util/text.h"

enum verdict {
    UNJUDGED,
    PASSED,
    WITHIN_SLACK,
    REGRESSED,
    ADDED,
    REMOVED,
    GONE,
    INCOMPLETE,
    INCOMPARABLE
};

static const struct {
    const char *word;
    enum style style;
    bool is_judged, is_refusal;
} verdicts[] = {
    [UNJUDGED] = {"not judged", STYLE_FAINT, false, false},
    [PASSED] = {"ok", STYLE_GOOD, true, false},
    [WITHIN_SLACK] = {"ok (slack)", STYLE_GOOD, true, false},
    [REGRESSED] = {"REGRESSION", STYLE_BAD, true, false},
    [ADDED] = {"new", STYLE_PLAIN, false, false},
    [REMOVED] = {"removed", STYLE_PLAIN, false, false},
    [GONE] = {"MISSING", STYLE_WARNING, false, true},
    [INCOMPLETE] = {"INCOMPLETE", STYLE_WARNING, false, true},
    [INCOMPARABLE] = {"OTHER UNIT", STYLE_WARNING, false, true},
};

static const struct table_column columns[] = {
    {"", false},      {"Old", true},      {"New", true},         {"", false},
    {"Change", true}, {"Verdict", false}, {"Provenance", false},
};

enum { OLD, NEW };

/* A region or a value, in each result; NULL where it is not. */
struct pair {
    const json_t *sides[2];
};

/* Things that are matched by name. */
struct matches {
    struct tree names;
    struct pair *pairs;
};

struct comparison {
    const struct gate *gate;
    bool has_repeating_counts;
    struct table table;
    struct outcome outcome;
    json_t *warnings; /* as keys */
};

static size_t match(struct matches *matches, size_t parent, const char *name, int side,
                    const json_t *thing)
{
    size_t known = matches->names.count, number = tree_find(&matches->names, parent, name);
    if (number == known)
        (void)ARRAY_ADD(matches->pairs, known);
    matches->pairs[number].sides[side] = thing;
    return number;
}

static void free_matches(struct matches *matches)
{
    tree_free(&matches->names);
    free(matches->pairs);
}

static long double value_of(const json_t *quantity)
{
    const json_t *value = json_object_get(quantity, "value");
    return json_is_integer(value) ? (long double)json_integer_value(value) : json_real_value(value);
}

/* A PMU's instructions repeat nearly as well as the engine's, unless they are extrapolated. */
static bool repeats(const json_t *quantity)
{
    papillon_origin_t origin = quantity_origin(quantity);
    bool is_steady = origin.provenance == PAPILLON_COUNTED ||
                     text_is(text_of(quantity_text(quantity, "name")), "PAPI_TOT_INS");
    return is_steady && !(origin.flags & PAPILLON_SCALED) &&
           json_is_true(json_object_get(quantity, "summed"));
}

static bool has_repeating_counts(const json_t *report)
{
    const json_t *regions = json_object_get(report, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *values = json_object_get(json_array_get(regions, i), "values");
        for (size_t j = 0; j < json_array_size(values); j++)
            if (repeats(json_array_get(values, j)))
                return true;
    }
    return false;
}

static bool is_gated(const struct comparison *comparison, const char *name,
                     const struct pair *value)
{
    const json_t *events = comparison->gate->events, *old = value->sides[OLD],
                 *new = value->sides[NEW];
    for (size_t i = 0; i < json_array_size(events); i++)
        if (text_is(text_of(name), json_string_value(json_array_get(events, i))))
            return true;
    if (events)
        return false;
    if (comparison->has_repeating_counts)
        return repeats(old) || repeats(new);
    return !((quantity_origin(old).flags | quantity_origin(new).flags) & PAPILLON_PERTURBED);
}

static enum verdict judge(const struct comparison *comparison, const char *name,
                          const struct pair *region, const struct pair *value)
{
    const struct gate *gate = comparison->gate;
    const json_t *old = value->sides[OLD], *new = value->sides[NEW];
    if (!is_gated(comparison, name, value))
        return UNJUDGED;
    if (!old)
        return ADDED;
    if (!new)
        return !region->sides[NEW] && gate->allows_removed_regions ? REMOVED : GONE;
    if ((quantity_origin(old).flags | quantity_origin(new).flags) & QUANTITY_INCOMPLETE)
        return INCOMPLETE;
    const char *old_unit = quantity_text(old, "unit"), *new_unit = quantity_text(new, "unit");
    if ((*old_unit && *new_unit && strcmp(old_unit, new_unit) != 0) ||
        !json_equal(json_object_get(old, "summed"), json_object_get(new, "summed")))
        return INCOMPARABLE;
    /* Rounded as the limit was, so that a rise of exactly the limit passes. */
    long double rise = value_of(new) - value_of(old);
    if (rise <= 0 ||
        (value_of(old) != 0 && (double)(100 * rise / fabsl(value_of(old))) <= gate->limit))
        return PASSED;
    return rise <= gate->slack ? WITHIN_SLACK : REGRESSED;
}

static struct numeral describe_change(const struct pair *value)
{
    struct numeral change = {""};
    if (!value->sides[OLD] || !value->sides[NEW])
        return change;
    long double old = value_of(value->sides[OLD]), rise = value_of(value->sides[NEW]) - old;
    if (rise == 0 || old == 0)
        return rise == 0 ? (struct numeral){"0%"} : (struct numeral){"from 0"};
    long double percentage = 100 * rise / fabsl(old);
    snprintf(change.text, sizeof change.text, fabsl(percentage) < 1e9 ? "%+.2Lf%%" : "%+.2Le%%",
             percentage);
    return change;
}

/* Takes over `text`. */
static void warn(struct comparison *comparison, char *text)
{
    json_object_set_new(comparison->warnings, text, json_true());
    free(text);
}

/* A new string. It warns of a difference, unless that is only in being complete. */
static char *describe_origin(struct comparison *comparison, const char *name,
                             const struct pair *value)
{
    papillon_origin_t old = quantity_origin(value->sides[value->sides[OLD] ? OLD : NEW]);
    papillon_origin_t new = quantity_origin(value->sides[value->sides[NEW] ? NEW : OLD]);
    struct origin_words before = quantity_words(old), after = quantity_words(new);
    if (old.provenance != new.provenance || ((old.flags ^ new.flags) & ~QUANTITY_INCOMPLETE))
        warn(comparison, tool_print("the provenance of %s differs: it was %s, and is %s", name,
                                    before.text, after.text));
    return strcmp(before.text, after.text) == 0 ? tool_print("%s", after.text)
                                                : tool_print("%s -> %s", before.text, after.text);
}

static void compare_value(struct comparison *comparison, size_t depth, const char *name,
                          const struct pair *region, const struct pair *value)
{
    enum verdict verdict = judge(comparison, name, region, value);
    comparison->outcome.judged += verdicts[verdict].is_judged;
    comparison->outcome.refusals += verdicts[verdict].is_refusal;
    comparison->outcome.regressions += verdict == REGRESSED;
    struct numeral old = table_number(json_object_get(value->sides[OLD], "value"));
    struct numeral new = table_number(json_object_get(value->sides[NEW], "value"));
    struct numeral change = describe_change(value);
    char *origin = describe_origin(comparison, name, value);
    table_add(&comparison->table, verdicts[verdict].style, depth,
              (const char *[]){name, *old.text ? old.text : "-", *new.text ? new.text : "-",
                               quantity_text(value->sides[value->sides[NEW] ? NEW : OLD], "unit"),
                               change.text, verdicts[verdict].word, origin});
    free(origin);
}

static void compare_values(struct comparison *comparison, size_t depth, const struct pair *region)
{
    struct matches values = {0};
    for (int side = OLD; side <= NEW; side++) {
        const json_t *all = json_object_get(region->sides[side], "values");
        for (size_t i = 0; i < json_array_size(all); i++)
            match(&values, TREE_TOP, quantity_text(json_array_get(all, i), "name"), side,
                  json_array_get(all, i));
    }
    for (size_t i = 0; values.pairs && i < values.names.count; i++)
        compare_value(comparison, depth, tree_name(&values.names, i), region, &values.pairs[i]);
    free_matches(&values);
}

static void add_heading(struct table *table, const struct tree_node *node,
                        const struct pair *region)
{
    struct numeral old = table_number(json_object_get(region->sides[OLD], "calls"));
    struct numeral new = table_number(json_object_get(region->sides[NEW], "calls"));
    const char *name = json_string_value(node->name);
    char *heading =
        strcmp(old.text, new.text) == 0
            ? tool_print("%s: %s call%s", name, new.text, strcmp(new.text, "1") ? "s" : "")
            : tool_print("%s: %s -> %s calls", name, *old.text ? old.text : "0",
                         *new.text ? new.text : "0");
    table_add_heading(table, node->depth, heading);
    free(heading);
}

/* Regions come depth first, so a region's parent is the latest one a level above. */
static void match_regions(struct matches *matches, const json_t *report, int side, bool is_stat)
{
    const json_t *regions = json_object_get(report, "regions");
    size_t *latest = tool_allocate(json_array_size(regions), sizeof *latest);
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);
        size_t depth = (size_t)json_integer_value(json_object_get(region, "depth"));
        latest[depth] = match(matches, depth ? latest[depth - 1] : TREE_TOP,
                              is_stat ? "" : quantity_text(region, "name"), side, region);
    }
    free(latest);
}

struct outcome comparison_print(const json_t *old, const json_t *new, const struct gate *gate)
{
    struct comparison comparison = {gate,
                                    has_repeating_counts(old) || has_repeating_counts(new),
                                    {.columns = columns, .column_count = LENGTH(columns)},
                                    .warnings = json_object()};
    bool is_stat = strcmp(quantity_text(old, "source"), "stat") == 0;
    struct matches regions = {0};
    match_regions(&regions, old, OLD, is_stat);
    match_regions(&regions, new, NEW, is_stat);
    size_t *order = tree_order(&regions.names);
    for (size_t i = 0; regions.pairs && i < regions.names.count; i++) {
        const struct tree_node *node = &regions.names.nodes[order[i]];
        if (!is_stat)
            add_heading(&comparison.table, node, &regions.pairs[order[i]]);
        compare_values(&comparison, is_stat ? 0 : node->depth + 1, &regions.pairs[order[i]]);
    }
    free(order);
    free_matches(&regions);
    table_finish(&comparison.table, stdout);
    if (!gate->events && !comparison.has_repeating_counts && comparison.outcome.judged)
        warn(&comparison, tool_print("neither result has an exact count, so the verdict rests on "
                                     "values that vary from run to run; count PAPI_TOT_INS, or "
                                     "choose with -e"));

    fflush(stdout);
    const char *warning;
    json_t *unused;
    json_object_foreach(comparison.warnings, warning, unused)
    {
        terminal_print(stderr, STYLE_WARNING, "papillon diff: warning: %s\n", warning);
    }
    json_decref(comparison.warnings);
    return comparison.outcome;
}
