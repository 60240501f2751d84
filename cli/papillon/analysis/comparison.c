#include "papillon/analysis/comparison.h"

#include <string.h>

#include "util/pattern.h"
#include "util/text.h"

#define NOT_FINITE "is not a finite number"

const struct measurement *compared_value_side(const struct compared_value *value, enum side side)
{
    return &value->sides[value->sides[side] ? side : NEW - side]->measurement;
}

bool comparison_names(const char *typed, const char *name)
{
    return text_is(text_of(name), typed) || pattern_matches(typed, name);
}

static bool is_instructions(const char *name)
{
    return text_is(text_of(name), "PAPI_TOT_INS");
}

/* A PMU's instructions repeat nearly as well as the engine's, unless they are extrapolated. */
static bool is_repeatable(const char *name, papillon_origin_t origin)
{
    return !(origin.flags & PAPILLON_SCALED) &&
           (origin.provenance == PAPILLON_COUNTED || is_instructions(name));
}

static bool repeats(const struct region_value *value)
{
    return value && value->is_summed &&
           is_repeatable(value->measurement.name, value->measurement.origin);
}

/* PAPI's files give neither a unit nor a provenance, and a PMU's cycles are time too. A GPU's
 * sensors vary as much, and for some of them more is better. */
static bool is_clock(const struct measurement *measurement)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    static const char *const parts[] = {"TOT_CYC", "REF_CYC", "cycles", "clock",
                                        "clk",     "_time",   "/tsc"};
    for (size_t i = 0; i < LENGTH(units); i++)
        if (strcmp(measurement->unit, units[i]) == 0)
            return true;
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (strcasestr(measurement->name, parts[i]))
            return true;
    return measurement->origin.provenance == PAPILLON_ESTIMATED || measurement->device;
}

/* Every result of `stat` has its peak memory, whatever was asked for. */
static bool is_varying_count(const struct region_value *value)
{
    const struct measurement *own = &value->measurement;
    return !is_clock(own) && !(own->origin.flags & PAPILLON_PERTURBED) &&
           strcmp(own->name, MEASUREMENT_PEAK_MEMORY) != 0;
}

static bool has_any(const struct region_summary *summary,
                    bool (*is_such)(const struct region_value *))
{
    bool is_found = false;
    for (size_t i = 0; i < summary->region_count && !is_found; i++) {
        struct region region = region_summary_get(summary, i);
        for (size_t j = 0; j < region.value_count; j++)
            is_found |= is_such(&region.values[j]);
        region_free(&region);
    }
    return is_found;
}

static enum basis choose_basis(const struct region_summary *old, const struct region_summary *new,
                               const struct comparison_rules *rules)
{
    if (rules->events.count)
        return BASIS_NAMED;
    if (has_any(old, repeats) || has_any(new, repeats))
        return BASIS_REPEATING_COUNTS;
    return has_any(old, is_varying_count) && has_any(new, is_varying_count) ? BASIS_VARYING_COUNTS
                                                                            : BASIS_NONE;
}

/* The summary has every event of its regions. */
static const struct merged_event *event_of(const struct region_summary *summary, const char *name)
{
    return &summary->totals.events
                .items[MAP_FIND(summary->totals.events, as_first_seen.name, name)];
}

/* The program's own numbers may be anything. A component may give a temperature, or the change of a
 * level over a region. */
static bool may_be_negative(const struct region_summary *summary, const struct region_event *event)
{
    bool is_components =
        event->scope != SCOPE_THREAD || (!event->origin.provenance && strstr(event->name, ":::"));
    bool is_reading = event->is_instant || event->is_peak;
    bool is_amount = strcmp(event->unit, "bytes") == 0 ||
                     (is_reading ? strcmp(event->unit, "KB") == 0 : summary->is_stat);
    return event->origin.provenance == PAPILLON_REPORTED || (is_components && !is_amount);
}

/* Such as "is negative", or NULL. */
static const char *find_fault(const struct comparison *comparison,
                              const struct compared_value *value, enum side side)
{
    const struct region_value *own = value->sides[side], *old = value->sides[OLD];
    if (!own)
        return NULL;
    const struct region_event *event =
        &event_of(comparison->sides[side], value->name)->as_first_seen;
    if (event->has_non_finite)
        return NOT_FINITE;
    if (event->has_negative && !may_be_negative(comparison->sides[side], event))
        return "is negative";
    if (own->over_ranks.max.value >= 0x1p63L && event->origin.provenance != PAPILLON_REPORTED)
        return "is greater than a counter can hold";
    if (is_instructions(value->name) && own->measurement.number.value == 0 && old &&
        old->measurement.number.value > 0)
        return "has fallen to 0, as if nothing had run";
    return NULL;
}

/* A total has the least direct provenance of its ranks, which would hide the others. */
static bool has_one_provenance(const struct comparison *comparison, const char *name)
{
    const struct merged_event *old = event_of(comparison->sides[OLD], name),
                              *new = event_of(comparison->sides[NEW], name);
    int kinds = 0;
    for (size_t i = 0; i < LENGTH(old->by_provenance); i++)
        kinds += old->by_provenance[i].count || new->by_provenance[i].count;
    return kinds == 1;
}

static unsigned flags_of_both(const struct compared_value *value)
{
    return compared_value_side(value, OLD)->origin.flags |
           compared_value_side(value, NEW)->origin.flags;
}

static bool is_to_be_judged(const struct comparison *comparison, const struct compared_value *value)
{
    struct strings events = comparison->rules->events;
    for (size_t i = 0; i < events.count; i++)
        if (comparison_names(events.items[i], value->name))
            return true;
    if (comparison->basis == BASIS_REPEATING_COUNTS)
        return repeats(value->sides[OLD]) || repeats(value->sides[NEW]);
    return comparison->basis == BASIS_VARYING_COUNTS &&
           !(flags_of_both(value) & PAPILLON_PERTURBED) &&
           !is_clock(compared_value_side(value, OLD)) && !is_clock(compared_value_side(value, NEW));
}

static enum verdict judge_rise(const struct comparison_rules *rules, long double old,
                               long double new)
{
    /* Rounded as the limit was, so that a rise of exactly the limit passes. */
    long double rise = new - old;
    if (rise <= 0 || (old != 0 && (double)(100 * rise / fabsl(old)) <= rules->limit))
        return VERDICT_PASSED;
    return rise <= rules->slack ? VERDICT_WITHIN_SLACK : VERDICT_REGRESSED;
}

static enum verdict judge(const struct comparison *comparison, const struct compared_region *region,
                          const struct compared_value *value)
{
    const struct region_value *old = value->sides[OLD], *new = value->sides[NEW];
    bool is_region_removed = !region->sides[NEW].name;
    if (!is_to_be_judged(comparison, value))
        return VERDICT_UNJUDGED;
    if (find_fault(comparison, value, OLD) || find_fault(comparison, value, NEW))
        return VERDICT_IMPOSSIBLE;
    if (!old)
        return VERDICT_ADDED;
    if (!new)
        return is_region_removed && comparison->rules->allows_removed_regions ? VERDICT_REMOVED
                                                                              : VERDICT_MISSING;
    if (flags_of_both(value) & ORIGIN_INCOMPLETE)
        return VERDICT_INCOMPLETE;
    const char *old_unit = old->measurement.unit, *new_unit = new->measurement.unit;
    if ((*old_unit && *new_unit && old_unit != new_unit) || old->is_summed != new->is_summed)
        return VERDICT_OTHER_UNIT;
    if (!comparison->rules->allows_other_provenance && !has_one_provenance(comparison, value->name))
        return VERDICT_OTHER_PROVENANCE;
    return judge_rise(comparison->rules, old->measurement.number.value,
                      new->measurement.number.value);
}

struct compared_region comparison_get(const struct comparison *comparison, size_t number)
{
    size_t path = comparison->order[number];
    struct compared_region region = {.name = comparison->paths.items[path].key.name,
                                     .depth = comparison->paths.items[path].depth};
    for (enum side side = OLD; side < SIDES; side++) {
        struct region *own = &region.sides[side];
        if (comparison->numbers[path][side])
            *own = region_summary_get(comparison->sides[side], comparison->numbers[path][side] - 1);
        for (size_t i = 0; i < own->value_count; i++)
            MAP_ITEM(region.values, name, own->values[i].measurement.name)->sides[side] =
                &own->values[i];
    }
    for (size_t i = 0; i < region.values.count; i++)
        region.values.items[i].verdict = judge(comparison, &region, &region.values.items[i]);
    return region;
}

void compared_region_free(struct compared_region *region)
{
    region_free(&region->sides[OLD]);
    region_free(&region->sides[NEW]);
    MAP_FREE(region->values);
}

/* Regions come depth first, so a region's parent is the latest one a level above. Results of `stat`
 * match whatever their commands were. */
static void match_regions(struct comparison *comparison, enum side side)
{
    const struct region_summary *summary = comparison->sides[side];
    size_t latest[REGION_MOST_LEVELS] = {0};
    for (size_t i = 0; i < summary->region_count; i++) {
        const struct path *own = &summary->totals.paths.items[summary->order[i]];
        size_t known = comparison->paths.count;
        size_t path =
            path_tree_find(&comparison->paths, own->depth ? latest[own->depth - 1] : TREE_TOP,
                           summary->is_stat ? intern("") : own->key.name);
        if (path == known)
            (void)ARRAY_ADD(comparison->numbers, known);
        comparison->numbers[path][side] = i + 1;
        latest[own->depth] = path;
    }
}

static void note_nonsense(struct comparison *comparison, const char *name, enum side side,
                          const char *fault)
{
    if (fault && !comparison->nonsense)
        comparison->nonsense =
            intern_print("in %s, a value of %s %s", comparison->sides[side]->title, name, fault);
}

/* Such values are left out of the regions, so the event may be in none. */
static void find_non_finite_counts(struct comparison *comparison, enum side side)
{
    const struct region_totals *totals = &comparison->sides[side]->totals;
    for (size_t i = 0; i < totals->events.count && comparison->basis != BASIS_NAMED; i++) {
        const struct region_event *event = &totals->events.items[i].as_first_seen;
        bool is_wanted = comparison->basis != BASIS_REPEATING_COUNTS ||
                         is_repeatable(event->name, event->origin);
        if (event->has_non_finite && is_wanted)
            note_nonsense(comparison, event->name, side, NOT_FINITE);
    }
}

/* It warns of a difference in origin, unless that is only in being complete. */
static void count_value(struct comparison *comparison, const struct compared_value *value,
                        struct problems *warnings)
{
    comparison->judged += value->verdict >= VERDICT_PASSED && value->verdict <= VERDICT_REGRESSED;
    comparison->regressions += value->verdict == VERDICT_REGRESSED;
    comparison->refusals += value->verdict >= VERDICT_MISSING;
    comparison->other_provenances += value->verdict == VERDICT_OTHER_PROVENANCE;
    for (enum side side = OLD; side < SIDES && value->verdict == VERDICT_IMPOSSIBLE; side++)
        note_nonsense(comparison, value->name, side, find_fault(comparison, value, side));
    papillon_origin_t old = compared_value_side(value, OLD)->origin;
    papillon_origin_t new = compared_value_side(value, NEW)->origin;
    if (old.provenance != new.provenance || ((old.flags ^ new.flags) & ~ORIGIN_INCOMPLETE))
        problems_add(warnings, "the provenance of %s differs: it was %s, and is %s", value->name,
                     origin_words(old).text, origin_words(new).text);
}

static void count_verdicts(struct comparison *comparison)
{
    struct problems warnings = {0};
    for (size_t i = 0; i < comparison->region_count; i++) {
        struct compared_region region = comparison_get(comparison, i);
        for (size_t j = 0; j < region.values.count; j++)
            count_value(comparison, &region.values.items[j], &warnings);
        compared_region_free(&region);
    }
    find_non_finite_counts(comparison, OLD);
    find_non_finite_counts(comparison, NEW);
    if (comparison->basis == BASIS_VARYING_COUNTS && comparison->judged)
        problems_add(
            &warnings,
            "neither result has an exact count, so the verdict rests on values "
            "that vary from run to run, and on no time; count PAPI_TOT_INS, or choose with -e");
    comparison->warnings = problems_lines(&warnings, false);
    problems_free(&warnings);
}

struct comparison comparison_make(const struct region_summary *old,
                                  const struct region_summary *new,
                                  const struct comparison_rules *rules)
{
    struct comparison comparison = {
        .rules = rules, .sides = {old, new}, .basis = choose_basis(old, new, rules)};
    match_regions(&comparison, OLD);
    match_regions(&comparison, NEW);
    comparison.region_count = comparison.paths.count;
    comparison.order = path_tree_order(&comparison.paths);
    count_verdicts(&comparison);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->warnings.items);
    free(comparison->numbers);
    free(comparison->order);
    MAP_FREE(comparison->paths);
}
