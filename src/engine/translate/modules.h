/* What the engine knows of the program's libraries, so as to notice when one takes another's place.
 */
#ifndef ENGINE_TRANSLATE_MODULES_H
#define ENGINE_TRANSLATE_MODULES_H

#include "engine/arch.h"

/* Notes which modules came with the program. Not for a signal handler, nor is the next. */
void modules_prepare(void);

/* How many have been unloaded so far. */
uint64_t modules_unloads(void);

/* Whether there may be another thread, whose calls to the loader the engine would not see. */
bool modules_have_other_users(void);

bool modules_is_permanent(uintptr_t address);

/* False if no module is loaded at `base`. The fingerprint is of its build ID, if it has one. */
bool modules_fingerprint(uintptr_t base, struct fingerprint *fingerprint);

/* Whether the module is still there. */
bool modules_still_match(struct fingerprint fingerprint);

#endif
