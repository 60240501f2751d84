/* A thread's models, and the memory that they live in. Each is created when first needed. */
#ifndef ENGINE_REPLAY_MODELS_H
#define ENGINE_REPLAY_MODELS_H

#include "engine/engine.h"
#include "engine/replay/page_sizes.h"
#include "engine/replay/sharing.h"
#include "model/cache_model.h"
#include "model/predictor.h"
#include "model/tlb_model.h"

struct model_memory {
    void *start; /* NULL until it is needed */
    size_t size;
};

/* Starts as all zeros. */
struct models {
    engine_mask wanted; /* by any session; a model runs only if this has one of its counters */
    cache_replayer *replay_caches; /* NULL until there are caches */
    struct model_memory further_caches, tlb_entries;
    struct page_sizes *page_sizes; /* before those entries */
    struct sharing sharing;
    struct tlb_model tlbs;
    struct predictor predictor;
    struct cache_model caches;
};

/* Creates those that the session needs. False if there is no memory. */
bool models_prepare(struct models *models, const struct engine_session *session);
void models_destroy(struct models *models);

/* Runs what these sessions need, and no more. */
void models_serve(struct models *models, const struct engine_session *first);

#endif
