#include "papillon/groups/metrics.h"

#include <string.h>

#include "papillon/groups/event_names.h"
#include "papillon/groups/groups.h"
#include "papillon/support/containers.h"

enum { ASSUMED_LINE_SIZE = 64, MOST_TERMS = UINT8_MAX + 1 };

/* Which inputs of a group go by a name. Comparing names is slow, and a report asks about the same
 * few for each of its regions, so the answers are kept. */
struct matches {
    struct {
        const struct group *group;
        const char *name;
    } key;
    size_t *inputs, count;
};

/* The value of an input, or of a label. */
struct term {
    enum { ABSENT, MEASURED, STATED, ASSUMED } kind;
    size_t count; /* of the measurements in it */
    double value;
    papillon_origin_t origin;
    bool is_elapsed_time, is_nodes;
    double span_ns;    /* the sum of the measurements' */
    bool may_be_short; /* a sum, of which the machine may have had more */
};

/* The same for every spelling. */
static const char *plain_name(const char *name)
{
    const struct generic_name *usual = generic_names_usual(name);
    return usual ? usual->name : generic_names_bare(name).start;
}

static bool goes_by(const struct group_input *input, const char *plain)
{
    if (!input->measurement)
        return false;
    const char *wanted = plain_name(input->measurement);
    return pattern_is_one(input->measurement) ? pattern_matches(wanted, plain)
                                              : text_is(text_trim(text_of(plain)), wanted);
}

static const struct matches *find_matches(const struct group *group, const char *name)
{
    static MAP_OF(struct matches) known;
    size_t earlier = known.count;
    struct matches *matches = MAP_ITEM(known, key, group, name);
    if (known.count == earlier)
        return matches;
    const char *plain = plain_name(name);
    for (size_t i = 0; i < group->input_count; i++)
        if (goes_by(&group->inputs[i], plain))
            *ARRAY_ADD(matches->inputs, matches->count) = i;
    return matches;
}

/* A pattern gives the sum of what it matches, and a name the first. */
static void add_to_inputs(const struct group *group, const struct measurement *measurement,
                          struct term *inputs)
{
    const struct matches *matches = find_matches(group, measurement->name);
    double value = (double)measurement->number.value;
    for (size_t i = 0; i < matches->count; i++) {
        struct term *input = &inputs[matches->inputs[i]];
        if (input->kind == ABSENT) {
            *input = (struct term){MEASURED,
                                   1,
                                   value,
                                   measurement->origin,
                                   .is_elapsed_time =
                                       strcmp(measurement->name, MEASUREMENT_ELAPSED_TIME) == 0,
                                   .is_nodes = measurement->scope == SCOPE_NODE,
                                   .span_ns = (double)measurement->span_ns};
        } else if (pattern_is_one(group->inputs[matches->inputs[i]].measurement)) {
            input->count++;
            input->value += value;
            input->span_ns += (double)measurement->span_ns;
            input->origin = origin_merge(input->origin, measurement->origin);
        }
    }
}

/* In this and the next, `machine` is NULL if the counts may be another's. */
static void finish_input(const struct group_input *input, const PAPI_hw_info_t *machine,
                         struct term *term)
{
    const char *reason;
    if (input->line_of_level) {
        const PAPI_mh_info_t *caches = machine ? &machine->mem_hierarchy : NULL;
        int size = caches ? caches->level[input->line_of_level - 1].cache[0].line_size : 0;
        term->value = size > 0 ? size : ASSUMED_LINE_SIZE;
        term->kind = size > 0 ? STATED : ASSUMED;
    } else if (term->kind == MEASURED && pattern_is_one(input->measurement)) {
        term->may_be_short = !machine;
        const char *pattern = plain_name(input->measurement);
        if (machine &&
            term->count < patterns_expand(pattern, &reason).count + patterns_gaps(pattern).count)
            term->origin.flags |= ORIGIN_INCOMPLETE;
    }
}

/* Leaves at each label's term the first of its inputs that has a value. */
static void bind_terms(const struct group *group, struct measurements measurements,
                       const PAPI_hw_info_t *machine, struct term *terms)
{
    memset(terms, 0, group->input_count * sizeof *terms);
    for (size_t i = 0; i < measurements.count; i++)
        add_to_inputs(group, &measurements.items[i], terms);
    for (size_t i = 0; i < group->input_count; i++) {
        const struct group_input *input = &group->inputs[i];
        if (input->term == i || terms[input->term].kind == ABSENT) {
            finish_input(input, machine, &terms[i]);
            terms[input->term] = terms[i];
        }
    }
}

/* What the node shares, such as energy, goes on while it is read and while the engine works. So its
 * rate is over the time that it was counted for, and never over a corrected one. */
static struct term time_for(const struct formula *formula, const struct term *terms,
                            struct term elapsed)
{
    for (size_t i = 0; i < formula->count; i++) {
        const struct term *term =
            formula->operations[i].kind == 'N' ? &terms[formula->operations[i].term] : NULL;
        if (term && term->span_ns > 0)
            return (struct term){MEASURED, 1, term->span_ns / (double)term->count,
                                 .origin = {PAPILLON_KERNEL, 0}};
        if (term && term->is_nodes && (elapsed.origin.flags & PAPILLON_PERTURBED))
            elapsed.kind = ABSENT;
    }
    return elapsed;
}

/* False if it cannot be worked out. */
static bool work_out(const char *name, const struct group_formula *formula,
                     const struct term *terms, struct metric *metric)
{
    papillon_origin_t origin = {PAPILLON_HARDWARE, 0};
    bool assumes = false, may_be_short = false;
    double values[MOST_TERMS], value;
    for (size_t i = 0; i < formula->compiled.count; i++) {
        const struct operation *operation = &formula->compiled.operations[i];
        if (operation->kind != 'N')
            continue;
        const struct term *term = &terms[operation->term];
        struct term time;
        if (term->is_elapsed_time) {
            time = time_for(&formula->compiled, terms, *term);
            term = &time;
        }
        if (term->kind == ABSENT || (term->origin.flags & ORIGIN_ROUGH))
            return false;
        if (term->kind == MEASURED)
            origin = origin_merge(origin, term->origin);
        assumes |= term->kind == ASSUMED;
        may_be_short |= term->may_be_short;
        values[operation->term] = term->value;
    }
    if (!formula_evaluate_real(&formula->compiled, values, &value))
        return false;
    name = assumes        ? intern_print("%s (if lines are %d bytes)", name, ASSUMED_LINE_SIZE)
           : may_be_short ? intern_print("%s (of those counted)", name)
                          : intern(name);
    *metric = (struct metric){{name, intern(formula->unit), number_real(value), .origin = origin},
                              .formula = intern(formula->text)};
    return true;
}

/* Groups may share a metric. If two mean different things by a name, the later is told apart. */
static void append(struct metrics *metrics, struct metric metric, const struct group *group)
{
    struct measurement *own = &metric.measurement;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct measurement *earlier = &metrics->items[i].measurement;
        if (earlier->name != own->name)
            continue;
        if (earlier->number.value == own->number.value && earlier->unit == own->unit)
            return;
        own->name = intern_print("%s (%s)", own->name, group->name);
    }
    metric.group = intern(group->name);
    *ARRAY_ADD(metrics->items, metrics->count) = metric;
}

static void append_all(struct metrics *metrics, const struct group *group,
                       struct measurements measurements, const PAPI_hw_info_t *machine)
{
    struct term terms[MOST_TERMS];
    bind_terms(group, measurements, machine, terms);
    for (size_t i = 0; i < group->formula_count; i++) {
        const struct group_formula *first = &group->formulas[i];
        const struct group_formula *formula = first->is_alternative ? NULL : first;
        struct metric metric;
        while (formula && !work_out(first->name, formula, terms, &metric))
            formula = formula->next_alternative;
        if (formula)
            append(metrics, metric, group);
    }
}

static struct metrics metrics_on(const PAPI_hw_info_t *machine, struct measurements measurements)
{
    struct metrics metrics = {0};
    for (const struct group *group = groups_first(); group; group = group->next)
        if (group->is_chosen)
            append_all(&metrics, group, measurements, machine);
    for (const struct group *group = groups_first(); group; group = group->next)
        if (!group->is_chosen)
            append_all(&metrics, group, measurements, machine);
    return metrics;
}

struct metrics metrics_of(struct measurements measurements)
{
    return metrics_on(NULL, measurements);
}

struct metrics metrics_of_this_machine(struct measurements measurements)
{
    return metrics_on(PAPI_get_hardware_info(), measurements);
}

static bool has_inputs(const struct group_formula *formula, const struct term *terms)
{
    for (size_t i = 0; i < formula->compiled.count; i++)
        if (formula->compiled.operations[i].kind == 'N' &&
            terms[formula->compiled.operations[i].term].kind == ABSENT)
            return false;
    return true;
}

bool metrics_can_follow(const struct group *group, struct strings events)
{
    struct measurements all = {tool_allocate(events.count + 2, sizeof *all.items), 2};
    all.items[0].name = intern(MEASUREMENT_ELAPSED_TIME);
    all.items[1].name = intern(MEASUREMENT_PEAK_MEMORY);
    for (size_t i = 0; i < events.count; i++)
        all.items[all.count++].name = events.items[i];
    struct term terms[MOST_TERMS];
    bind_terms(group, all, NULL, terms);
    free(all.items);
    bool can = false;
    for (size_t i = 0; i < group->formula_count; i++)
        can |= has_inputs(&group->formulas[i], terms);
    return can;
}

void metrics_expect_event(const char *event)
{
    const char *reason;
    for (const struct group *group = groups_first(); group; group = group->next) {
        for (size_t i = 0; i < group->input_count; i++) {
            const char *name = group->inputs[i].measurement;
            if (name && pattern_is_one(name) && pattern_matches(name, event))
                patterns_expand(name, &reason);
        }
    }
}

void metrics_warn_of_faults(void)
{
    for (const struct group *group = groups_first(); group; group = group->next)
        if (group->fault)
            tool_complain("leaving out the metrics of the group %s: %s", group->name, group->fault);
}
