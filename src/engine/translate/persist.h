/* Saves a module's translations, and loads them in another process, wherever the module lies there.
 *
 * It is for code that only counts instructions. That refers to the module relative to itself, so it
 * holds in any arena at the same distance. The caller must know that the module's bytes are the
 * same, and that the engine is of the same build. */
#ifndef ENGINE_TRANSLATE_PERSIST_H
#define ENGINE_TRANSLATE_PERSIST_H

#include "engine/translate/translator.h"

/* What has been saved, in the order of its bytes. */
struct persisted {
    uintptr_t arena; /* where it was */
    uint32_t shared_return;
    uint32_t entries, memos, blocks, steps, sites;
    uint32_t checkpoint_bytes, exit_bytes, map_bytes, code_bytes;
};

struct persist_output {
    void (*write)(struct persist_output *output, const void *bytes, size_t size);
};

/* Gives the module, of which nothing has been translated, the arena of this number. Those before it
 * must be all that there are. False if it cannot. */
bool persist_reserve(struct translator *translator, unsigned number, struct module_code module);

/* False, having written nothing, if the arena's code would not hold in another process. */
bool persist_save(const struct translator *translator, unsigned number,
                  struct persist_output *output, struct persisted *saved);

/* Into the arena that has just been reserved. `bytes` is aligned as a pointer is. */
void persist_load(struct translator *translator, unsigned number, const struct persisted *saved,
                  const void *bytes);

#endif
