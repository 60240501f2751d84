#include "engine/recipe.h"

bool recipe_needs_fetches(engine_mask counters, unsigned cache_depth)
{
    const engine_mask fetches =
        ENGINE_BIT(ENGINE_SERVED(ENGINE_READ, 0)) - ENGINE_BIT(ENGINE_SERVED(ENGINE_FETCH, 0));
    return (counters & (fetches | ENGINE_TLB_MASK)) || cache_depth > 1;
}

struct recipe recipe_for(engine_mask counters, unsigned cache_depth, bool is_watched)
{
    struct recipe recipe = {
        .counters = counters & ENGINE_EXACT_MASK,
        .logs_data = counters & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK),
        .logs_fetches = recipe_needs_fetches(counters, cache_depth),
        .logs_records = is_watched || (counters & ENGINE_PREDICTOR_MASK),
    };
    for (int kind = 0; kind < ENGINE_ACCESS_KINDS; kind++)
        if (counters & ENGINE_BIT(ENGINE_SERVED(kind, 0)))
            recipe.counters |= ENGINE_BIT(recipe_counter_of(kind));
    return recipe;
}

struct recipe recipe_union(struct recipe one, struct recipe other)
{
    one.counters |= other.counters;
    one.logs_data |= other.logs_data;
    one.logs_fetches |= other.logs_fetches;
    one.logs_records |= other.logs_records;
    return one;
}

struct recipe recipe_finish(struct recipe recipe, bool reads_are_frequent)
{
    /* Few blocks add to the arithmetic counters, and fewer to several. */
    engine_mask common = recipe.counters & (ENGINE_BIT(ENGINE_FIRST_ARITHMETIC) - 1);
    int additions = (common != recipe.counters) + (common != 0) + ((common & (common - 1)) != 0);
    recipe.counts_blocks = additions > 1 && !reads_are_frequent;
    return recipe;
}

bool recipe_equals(struct recipe one, struct recipe other)
{
    return one.counts_blocks == other.counts_blocks &&
           (one.counts_blocks || one.counters == other.counters) &&
           one.logs_data == other.logs_data && one.logs_fetches == other.logs_fetches &&
           one.logs_records == other.logs_records;
}
