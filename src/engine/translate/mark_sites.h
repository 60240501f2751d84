/* The instructions that set code_marks.h's marks. They are much of what translated code stores.
 *
 * While no fetch misses L1, the same lines tend to run in every log. Their instructions then rest,
 * and the lines pass for marked. A miss wakes them, and so does time. */
#ifndef ENGINE_TRANSLATE_MARK_SITES_H
#define ENGINE_TRANSLATE_MARK_SITES_H

#include "engine/arch.h"
#include "engine/placement.h"
#include "engine/translate/code_marks.h"

/* It starts as all zeros. Only the thread that runs the code uses it. */
struct mark_sites {
    struct growing memory;
    uint32_t count, resting; /* those that rest come first */
    uint32_t calm_logs;
    uint64_t misses; /* as last seen */
};

/* Emits the instruction that marks the line at `address`. */
void mark_sites_emit(struct mark_sites *sites, struct emitter *emitter, struct code_marks *marks,
                     uintptr_t address);

/* After a full log has been replayed. `misses` is the running total of fetches that missed L1. */
void mark_sites_tend(struct mark_sites *sites, struct cpu *cpu, struct code_marks *marks,
                     uint64_t misses);

void mark_sites_wake(struct mark_sites *sites, struct cpu *cpu, struct code_marks *marks);

/* Their code is gone. */
void mark_sites_clear(struct mark_sites *sites);

#endif
