#include "events/derived.h"

#include "base/error.h"
#include "events/presets.h"
#include "sources/sources.h"

static const struct kind {
    const char *name;
    size_t fewest_bases, most_bases;
    int (*parse)(struct text text, size_t terms, struct formula *formula, struct failure *failure);
    const char *fixed; /* a formula of its own, which */
    char joins;        /* goes on through all the bases with this operator, if there is one */
} kinds[] = {
    {"NOT_DERIVED", 1, 1, formula_from_infix, "N0", 0},
    {"DERIVED_CMPD", 1, MAX_TERMS, formula_from_infix, "N0", 0},
    {"DERIVED_ADD", 2, MAX_TERMS, formula_from_infix, "N0", '+'},
    {"DERIVED_SUB", 2, MAX_TERMS, formula_from_infix, "N0", '-'},
    {"DERIVED_PS", 2, 2, formula_from_infix, "N1 * # / N0", 0},
    {"DERIVED_ADD_PS", 3, 3, formula_from_infix, "(N1 + N2) * # / N0", 0},
    {"DERIVED_POSTFIX", 1, MAX_TERMS, formula_from_postfix, NULL, 0},
    {"DERIVED_INFIX", 1, MAX_TERMS, formula_from_infix, NULL, 0},
};

static const struct kind *find_kind(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_is(name, kinds[i].name))
            return &kinds[i];
    error_set(PAPI_EINVAL, "\"%.*s\" is not a kind of derived event", (int)name.length, name.start);
    return NULL;
}

int derived_takes_formula(struct text kind)
{
    const struct kind *found = find_kind(kind);
    return found ? !found->fixed : error_code();
}

static int append(struct formula *formula, struct operation operation)
{
    struct failure failure;
    return formula_append(formula, operation, &failure) == PAPI_OK ? PAPI_OK
                                                                   : error_restore(&failure);
}

static int append_base(struct derived *derived, const struct event *base)
{
    size_t term = 0;
    while (term < derived->count && derived->bases[term] != base)
        term++;
    if (term == MAX_TERMS)
        return error_set(PAPI_ECOUNT, "an event may rest on at most %d others", MAX_TERMS);
    derived->bases[term] = base;
    derived->count += term == derived->count;
    return append(&derived->formula, (struct operation){.kind = 'N', .term = (uint8_t)term});
}

/* A PMU's table may have a definition of its own for a preset that has a rule. */
static const struct derived *rule_in_use(const struct event *event)
{
    const struct derived *rule = presets_rule(event->code);
    return rule && !sources_pmu_defines(event->code) ? rule : NULL;
}

static int append_expanded(struct derived *derived, const struct event *base)
{
    if (base->flaw)
        return error_set(PAPI_EATTR, "%s: %s", base->name, base->flaw);
    const struct derived *inner = base->derived ? base->derived : rule_in_use(base);
    if (!inner)
        return append_base(derived, base);
    int result = PAPI_OK;
    for (size_t i = 0; result == PAPI_OK && i < inner->formula.count; i++) {
        struct operation operation = inner->formula.operations[i];
        result = operation.kind == 'N' ? append_base(derived, inner->bases[operation.term])
                                       : append(&derived->formula, operation);
    }
    return result;
}

static int parse_own_formula(const struct kind *kind, struct text text, size_t count,
                             struct formula *formula)
{
    if (count < kind->fewest_bases || count > kind->most_bases)
        return error_set(PAPI_EINVAL, "%s takes from %zu to %zu base events, not %zu", kind->name,
                         kind->fewest_bases, kind->most_bases, count);
    struct failure failure;
    if (kind->parse(kind->fixed ? text_of(kind->fixed) : text, count, formula, &failure) != PAPI_OK)
        return error_restore(&failure);
    for (size_t term = 1; kind->joins && term < count; term++) {
        append(formula, (struct operation){.kind = 'N', .term = (uint8_t)term});
        append(formula, (struct operation){.kind = kind->joins});
    }
    return PAPI_OK;
}

int derived_compile(struct text kind, struct text formula, const struct event *const *bases,
                    size_t count, struct derived *derived)
{
    const struct kind *found = find_kind(kind);
    if (!found)
        return error_code();
    struct formula own;
    int result = parse_own_formula(found, formula, count, &own);
    *derived = (struct derived){.kind = found->name};
    for (size_t i = 0; result == PAPI_OK && i < own.count; i++) {
        struct operation operation = own.operations[i];
        result = operation.kind == 'N' ? append_expanded(derived, bases[operation.term])
                                       : append(&derived->formula, operation);
    }
    if (result == PAPI_OK && derived->count == 0)
        return error_set(PAPI_EINVAL, "the formula uses no base event");
    return result;
}
