/* What translated code does beside running the application: no more than the uses need. */
#ifndef ENGINE_RECIPE_H
#define ENGINE_RECIPE_H

#include "engine/emit.h"
#include "engine/engine.h"

/* Translated code keeps these for itself, and the application's values in their slots. */
#define SCRATCH     R11
#define LOG_POINTER R10 /* only if it logs */

enum fetches { FETCHES_UNSEEN, FETCHES_MARKED /* see code_marks.h */, FETCHES_LOGGED };

struct recipe {
    engine_mask counters; /* the exact ones that it keeps */
    /* A counter for each block gives every exact counter for the price of one, but a read must go
     * through them all. Otherwise each block adds to running totals. */
    bool counts_blocks;
    enum fetches fetches;
    bool logs_data;
    bool labels_writes; /* or else they pass for reads */
    bool logs_records;  /* each block announces itself, and leaves no access out */
};

/* The least that serves a use. */
struct recipe recipe_for(const struct engine_use *use);

/* The least that serves both. */
static inline struct recipe recipe_union(struct recipe one, struct recipe other)
{
    one.counters |= other.counters;
    one.logs_data |= other.logs_data;
    one.labels_writes |= other.labels_writes;
    one.logs_records |= other.logs_records;
    if (other.fetches > one.fetches)
        one.fetches = other.fetches;
    if (one.logs_records && one.fetches == FETCHES_MARKED) /* a sample needs its instruction */
        one.fetches = FETCHES_LOGGED;
    return one;
}

/* Chooses how to count. */
struct recipe recipe_finish(struct recipe recipe, bool reads_are_frequent);

static inline bool recipe_equals(struct recipe one, struct recipe other)
{
    return one.counts_blocks == other.counts_blocks &&
           (one.counts_blocks || one.counters == other.counters) &&
           one.logs_data == other.logs_data && one.labels_writes == other.labels_writes &&
           one.fetches == other.fetches && one.logs_records == other.logs_records;
}

/* The exact counter that has the plain accesses of a kind. */
static inline enum engine_counter recipe_counter_of(enum engine_access kind)
{
    return kind == ENGINE_FETCH  ? ENGINE_INSTRUCTIONS
           : kind == ENGINE_READ ? ENGINE_PLAIN_READS
                                 : ENGINE_PLAIN_WRITES;
}

static inline bool recipe_logs(const struct recipe *recipe)
{
    return recipe->logs_data || recipe->logs_records;
}

static inline unsigned recipe_registers(const struct recipe *recipe)
{
    return REGISTER_BIT(SCRATCH) | (recipe_logs(recipe) ? REGISTER_BIT(LOG_POINTER) : 0);
}

#endif
