/* Runs a stretch of the log through the caches with vector instructions, a level at a time. The
 * outcome is that of cache_model_access on each entry in turn. */
#ifndef ENGINE_CACHE_BATCH_H
#define ENGINE_CACHE_BATCH_H

#include "engine/cache_model.h"

/* The widest that the processor can run; NULL if it lacks AVX2. */
const struct cache_kernels *cache_batch_best_kernels(void);

/* Returns the first complex word, or `end`; it may read a few past that. Moves each miss, in
 * `totals`, from L1 to the level that served it. */
const uint64_t *cache_batch_replay(const struct cache_kernels *kernels, struct cache_model *model,
                                   const uint64_t *word, const uint64_t *end,
                                   uint64_t totals[ENGINE_COUNTERS]);

#endif
