/* Owns a thread's translated code: where it lies, how it is found, and when it is thrown away. */
#ifndef ENGINE_CODE_CACHE_H
#define ENGINE_CODE_CACHE_H

#include "engine/state.h"

/* These two return why executable memory cannot be had, or NULL. */
const char *code_cache_unavailable(void);
const char *code_cache_create(struct engine *engine);
void code_cache_destroy(struct engine *engine);

/* Throws every translation away, keeping the counts. */
void code_cache_flush(struct engine *engine);

/* Tells every thread that code which was taken not to change has been unmapped or unprotected. */
void code_cache_announce_change(void);
/* Flushes if there has been such a change, or if there now could be one unannounced. */
void code_cache_flush_if_changed(struct engine *engine);

/* Makes the traces of changeable code between these addresses ask the dispatcher before they run.
 */
void code_cache_revoke(struct engine *engine, uintptr_t start, size_t length);

/* Drops or revokes what native code may have made stale. `unloads` is modules_unloads. */
void code_cache_distrust(struct engine *engine, uint64_t unloads);

/* Flushes, and forgets what memory holds code. */
void code_cache_forget(struct engine *engine);

/* An arena with room for a trace, within reach of the data near `pc` if possible. May flush. */
struct arena *code_cache_make_room(struct engine *engine, uintptr_t pc);

struct trace *code_cache_find(struct engine *engine, uintptr_t pc);
/* Takes the place of any trace for the same pc. */
struct trace *code_cache_add(struct engine *engine, struct trace trace);

/* NULL if `address` is not in translated code. */
const struct point *code_cache_point_at(const struct engine *engine, uintptr_t address);

#endif
