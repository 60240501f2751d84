/* The claims on an engine, and the recipe and models that follow from them. All need its lock. */
#ifndef ENGINE_USES_H
#define ENGINE_USES_H

#include "engine/state.h"

/* Only while the engine's thread is outside translated code. May flush. Returns why it cannot, or
 * NULL. */
const char *uses_add(struct engine *engine, struct engine_use *use);

/* From any thread. */
void uses_remove(struct engine *engine, struct engine_use *use);

/* Drops them all without touching them. */
void uses_forget(struct engine *engine);

/* For the dispatcher: stops marking code if that has become unsound, and goes back to a cheaper
 * recipe if the uses have allowed that for long enough to repay translating again. May flush. */
void uses_review_recipe(struct engine *engine, bool log_was_full);

/* After the engine's own thread has read these totals: changes how blocks are counted if reading
 * costs more than counting, or no longer does. May flush. */
void uses_note_read(struct engine *engine, const uint64_t totals[ENGINE_COUNTERS]);

#endif
