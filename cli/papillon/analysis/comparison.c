#include "papillon/analysis/comparison.h"

#include "util/text.h"

const struct measurement *compared_value_side(const struct compared_value *value, enum side side)
{
    return &value->sides[value->sides[side] ? side : NEW - side]->measurement;
}

/* A PMU's instructions repeat nearly as well as the engine's, unless they are extrapolated. */
static bool repeats(const struct region_value *value)
{
    if (!value || !value->is_summed || value->measurement.origin.flags & PAPILLON_SCALED)
        return false;
    return value->measurement.origin.provenance == PAPILLON_COUNTED ||
           text_is(text_of(value->measurement.name), "PAPI_TOT_INS");
}

static bool has_repeating_counts(const struct region_summary *summary)
{
    bool has_any = false;
    for (size_t i = 0; i < summary->region_count && !has_any; i++) {
        struct region region = region_summary_get(summary, i);
        for (size_t j = 0; j < region.value_count; j++)
            has_any |= repeats(&region.values[j]);
        region_free(&region);
    }
    return has_any;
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
        if (text_is(text_of(value->name), events.items[i]))
            return true;
    if (events.count)
        return false;
    if (comparison->has_repeating_counts)
        return repeats(value->sides[OLD]) || repeats(value->sides[NEW]);
    return !(flags_of_both(value) & PAPILLON_PERTURBED);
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

/* It warns of a difference in origin, unless that is only in being complete. */
static void count_value(struct comparison *comparison, const struct compared_value *value,
                        struct problems *warnings)
{
    comparison->judged += value->verdict >= VERDICT_PASSED && value->verdict <= VERDICT_REGRESSED;
    comparison->regressions += value->verdict == VERDICT_REGRESSED;
    comparison->refusals += value->verdict >= VERDICT_MISSING;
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
    if (!comparison->rules->events.count && !comparison->has_repeating_counts && comparison->judged)
        problems_add(&warnings, "neither result has an exact count, so the verdict rests on values "
                                "that vary from run to run; count PAPI_TOT_INS, or choose with -e");
    comparison->warnings = problems_lines(&warnings, false);
    problems_free(&warnings);
}

struct comparison comparison_make(const struct region_summary *old,
                                  const struct region_summary *new,
                                  const struct comparison_rules *rules)
{
    struct comparison comparison = {.rules = rules,
                                    .sides = {old, new},
                                    .has_repeating_counts =
                                        has_repeating_counts(old) || has_repeating_counts(new)};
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
