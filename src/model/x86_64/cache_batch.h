/* Replays accesses with AVX2 or AVX-512, a batch and a level at a time. The outcome is that of
 * cache_model_replay. */
#ifndef MODEL_X86_64_CACHE_BATCH_H
#define MODEL_X86_64_CACHE_BATCH_H

#include "model/cache_model.h"
#include "model/sifter.h"

cache_replayer cache_batch_replay_avx2, cache_batch_replay_avx512;

/* The widest of those that this processor can run, or else cache_model_replay. */
cache_replayer *cache_batch_best_replayer(void);

word_sifter sifter_sift_avx2;
word_sifter *cache_batch_best_sifter(void);

#endif
