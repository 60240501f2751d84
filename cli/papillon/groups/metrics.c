/* Works out the groups' metrics from quantities. */
#include <string.h>

#include "common/tool.h"
#include "papillon/groups/generic_names.h"
#include "papillon/groups/groups.h"
#include "papillon/groups/patterns.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"

enum { ASSUMED_LINE_SIZE = 64, MOST_TERMS = UINT8_MAX + 1 };

struct reading {
    const char *name; /* the same for every spelling */
    const json_t *quantity;
};

struct facts {
    size_t count;
    struct reading *readings;
    const PAPI_hw_info_t *machine; /* NULL if the counts may be another's */
};

/* The values of a group's labels. */
struct terms {
    double values[MOST_TERMS];
    papillon_origin_t origins[MOST_TERMS];
    enum { ABSENT, MEASURED, STATED, ASSUMED } kinds[MOST_TERMS];
    bool may_be_short[MOST_TERMS]; /* a sum, of which the machine may have had more */
};

static const char *plain_name(const char *name)
{
    const struct generic_name *usual = generic_names_usual(name);
    return usual ? usual->name : generic_names_bare(name).start;
}

static struct facts gather(const json_t *quantities, const PAPI_hw_info_t *machine)
{
    struct facts facts = {0, tool_allocate(json_array_size(quantities), sizeof *facts.readings),
                          machine};
    for (size_t i = 0; i < json_array_size(quantities); i++) {
        const json_t *quantity = json_array_get(quantities, i);
        const char *name = quantity_text(quantity, "name");
        const struct generic_name *usual = generic_names_usual(name);
        /* A region's "cycles" is elapsed time at the nominal frequency, not the PMU's event. */
        bool is_namesake =
            usual && usual->needs_pmu && quantity_origin(quantity).provenance != PAPILLON_HARDWARE;
        if (json_is_number(json_object_get(quantity, "value")) && !is_namesake)
            facts.readings[facts.count++] = (struct reading){plain_name(name), quantity};
    }
    return facts;
}

/* A pattern gives the sum of what it matches. */
static void bind_quantities(const char *name, const struct facts *facts, size_t term,
                            struct terms *terms)
{
    bool is_pattern = patterns_is_one(name);
    size_t count = 0;
    const char *reason;
    name = plain_name(name);
    for (size_t i = 0; i < facts->count && (is_pattern || terms->kinds[term] == ABSENT); i++) {
        const struct reading *reading = &facts->readings[i];
        if (is_pattern ? !patterns_match(name, reading->name)
                       : !text_is(text_trim(text_of(reading->name)), name))
            continue;
        double value = json_number_value(json_object_get(reading->quantity, "value"));
        papillon_origin_t origin = quantity_origin(reading->quantity);
        bool is_first = count++ == 0;
        terms->values[term] = is_first ? value : terms->values[term] + value;
        terms->origins[term] = is_first ? origin : quantity_merge(terms->origins[term], origin);
        terms->kinds[term] = MEASURED;
    }
    terms->may_be_short[term] = is_pattern && count && !facts->machine;
    if (is_pattern && count && facts->machine &&
        count < json_array_size(patterns_expand(name, &reason)))
        terms->origins[term].flags |= QUANTITY_INCOMPLETE;
}

static void bind(const struct group_input *input, const struct facts *facts, size_t term,
                 struct terms *terms)
{
    if (input->line_of_level) {
        const PAPI_mh_info_t *caches = facts->machine ? &facts->machine->mem_hierarchy : NULL;
        int size = caches ? caches->level[input->line_of_level - 1].cache[0].line_size : 0;
        terms->values[term] = size > 0 ? size : ASSUMED_LINE_SIZE;
        terms->kinds[term] = size > 0 ? STATED : ASSUMED;
    } else {
        bind_quantities(input->quantity, facts, term, terms);
    }
}

static void bind_all(const struct group *group, const struct facts *facts, struct terms *terms)
{
    memset(terms->kinds, 0, sizeof terms->kinds);
    memset(terms->may_be_short, 0, sizeof terms->may_be_short);
    for (size_t i = 0; i < group->input_count; i++) {
        size_t term = 0;
        while (!text_is(text_of(group->inputs[i].label), group->inputs[term].label))
            term++;
        if (terms->kinds[term] == ABSENT)
            bind(&group->inputs[i], facts, term, terms);
    }
}

/* NULL if it cannot be worked out. */
static json_t *work_out(const char *name, const struct group_formula *formula,
                        const struct terms *terms)
{
    papillon_origin_t origin = {PAPILLON_HARDWARE, 0};
    bool assumes = false, may_be_short = false;
    for (size_t i = 0; i < formula->compiled.count; i++) {
        const struct operation *operation = &formula->compiled.operations[i];
        if (operation->kind != 'N')
            continue;
        if (terms->kinds[operation->term] == ABSENT)
            return NULL;
        if (terms->kinds[operation->term] == MEASURED)
            origin = quantity_merge(origin, terms->origins[operation->term]);
        assumes |= terms->kinds[operation->term] == ASSUMED;
        may_be_short |= terms->may_be_short[operation->term];
    }
    double value;
    if (!formula_evaluate_real(&formula->compiled, terms->values, &value))
        return NULL;
    char *full_name = assumes ? tool_print("%s (if lines are %d bytes)", name, ASSUMED_LINE_SIZE)
                              : tool_print("%s%s", name, may_be_short ? " (of those counted)" : "");
    json_t *metric = quantity_make(full_name, json_real(value), formula->unit, origin);
    json_object_set_new(metric, "formula", output_text(formula->text));
    free(full_name);
    return metric;
}

/* Tries the alternatives in turn, if the formula at `first` is the first of its name. */
static json_t *work_out_any(const struct group *group, size_t first, const struct terms *terms)
{
    const char *name = group->formulas[first].name;
    json_t *metric = NULL;
    for (size_t i = 0; i < group->formula_count && !metric; i++) {
        if (!text_is(text_of(name), group->formulas[i].name))
            continue;
        if (i < first)
            break;
        metric = work_out(name, &group->formulas[i], terms);
    }
    return metric;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* Groups may share a metric. If two mean different things by a name, the later is told apart. */
static void append(json_t *metrics, json_t *metric, const struct group *group)
{
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *earlier = json_array_get(metrics, i);
        if (!agree(earlier, metric, "name"))
            continue;
        if (agree(earlier, metric, "value") && agree(earlier, metric, "unit")) {
            json_decref(metric);
            return;
        }
        char *name = tool_print("%s (%s)", quantity_text(metric, "name"), group->name);
        json_object_set_new(metric, "name", output_text(name));
        free(name);
    }
    json_object_set_new(metric, "group", output_text(group->name));
    json_array_append_new(metrics, metric);
}

static void append_all(json_t *metrics, const struct group *group, const struct facts *facts)
{
    struct terms terms;
    bind_all(group, facts, &terms);
    for (size_t i = 0; i < group->formula_count; i++) {
        json_t *metric = work_out_any(group, i, &terms);
        if (metric)
            append(metrics, metric, group);
    }
}

static json_t *metrics_on(const PAPI_hw_info_t *machine, const json_t *quantities)
{
    static bool has_warned;
    struct facts facts = gather(quantities, machine);
    json_t *metrics = json_array();
    for (const struct group *group = groups_first(); group; group = group->next) {
        if (group->fault && !has_warned)
            tool_complain("leaving out the metrics of the group %s: %s", group->name, group->fault);
        if (group->is_chosen)
            append_all(metrics, group, &facts);
    }
    for (const struct group *group = groups_first(); group; group = group->next)
        if (!group->is_chosen)
            append_all(metrics, group, &facts);
    has_warned = true;
    free(facts.readings);
    return metrics;
}

json_t *groups_metrics(const json_t *quantities)
{
    return metrics_on(NULL, quantities);
}

json_t *groups_metrics_here(const json_t *quantities)
{
    return metrics_on(PAPI_get_hardware_info(), quantities);
}

void groups_take_stock(const char *event)
{
    const char *reason;
    for (const struct group *group = groups_first(); group; group = group->next) {
        for (size_t i = 0; i < group->input_count; i++) {
            const char *name = group->inputs[i].quantity;
            if (name && patterns_is_one(name) && patterns_match(name, event))
                patterns_expand(name, &reason);
        }
    }
}
