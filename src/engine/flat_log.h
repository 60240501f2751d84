/* Replays a log that has no records, only accesses: through the caches, and then through the TLBs.
 */
#ifndef ENGINE_FLAT_LOG_H
#define ENGINE_FLAT_LOG_H

#include "engine/state.h"

void flat_log_replay(struct engine *engine, const uint64_t *start, const uint64_t *end);

#endif
