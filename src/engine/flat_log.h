/* Replays a log that has no records, only accesses: through the caches, and then through the TLBs.
 */
#ifndef ENGINE_FLAT_LOG_H
#define ENGINE_FLAT_LOG_H

#include "engine/state.h"

void flat_log_replay(struct engine *engine, size_t start, size_t end);

#endif
