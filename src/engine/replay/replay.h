/* The state of replay, which turns what translated code has counted and logged into totals, model
 * events and samples. Any thread that holds the engine's lock may replay. */
#ifndef ENGINE_REPLAY_REPLAY_H
#define ENGINE_REPLAY_REPLAY_H

#include "engine/replay/models.h"
#include "engine/replay/samplers.h"
#include "engine/translate/instrumentation.h"

struct replay {
    /* Of the translated code. */
    const struct instrumentation *instrumentation;
    const struct block_table *table;
    struct raw_data *raw;
    uint64_t *totals; /* those of its counts */
    struct weight_classes *classes;
    uint64_t **log_end; /* NULL in a second */

    struct replay *second; /* with models and samplers of its own, for the same log; or NULL */

    const uint64_t *replayed; /* how far the log has been */
    struct samplers samplers;
    bool has_stepped; /* the budget was for just this instruction: */
    struct engine_sample latest_step;
    struct models models;
    uint64_t gathered[BATCH + WIDEST_VECTOR]; /* for words.c */

    /* For branches.c: the log's accesses so far, and a batch of its branches. */
    size_t sifted_count;
    uint64_t branches[BATCH + SIFTER_SLACK];
    uint64_t sifted[LOG_ROOM];
};

#endif
