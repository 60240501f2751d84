#include "engine/recipe.h"

static enum fetches fetches_for(const struct engine_use *use)
{
    if ((use->details & ENGINE_EACH_FETCH) || (use->counters & ENGINE_TLB_MASK))
        return FETCHES_LOGGED;
    return (use->counters & ENGINE_CACHE_MASK) && use->machine->cache_depth > 1 ? FETCHES_MARKED
                                                                                : FETCHES_UNSEEN;
}

struct recipe recipe_for(const struct engine_use *use)
{
    engine_mask counters = use->counters;
    struct recipe recipe = {
        .counters = counters & ENGINE_EXACT_MASK,
        .fetches = fetches_for(use),
        .logs_data = counters & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK),
        .labels_writes = use->details & ENGINE_WRITES_APART,
        .logs_records = use->watch_count > 0 || (counters & ENGINE_PREDICTOR_MASK),
    };
    for (int kind = 0; kind < ENGINE_ACCESS_KINDS; kind++)
        if (counters & ENGINE_BIT(ENGINE_SERVED(kind, 0)))
            recipe.counters |= ENGINE_BIT(recipe_counter_of(kind));
    return recipe_union(recipe, recipe);
}

struct recipe recipe_finish(struct recipe recipe, bool reads_are_frequent)
{
    /* Few blocks add to the arithmetic counters, and fewer to several. */
    engine_mask common = recipe.counters & (ENGINE_BIT(ENGINE_FIRST_ARITHMETIC) - 1);
    int additions = (common != recipe.counters) + (common != 0) + ((common & (common - 1)) != 0);
    recipe.counts_blocks = additions > 1 && !reads_are_frequent;
    return recipe;
}
