/* What the engine knows of the program's libraries, so as to notice when one takes another's place.
 */
#ifndef ENGINE_LIBRARY_MODULES_H
#define ENGINE_LIBRARY_MODULES_H

#include "engine/arch.h"

/* Notes which modules came with the program. Not for a signal handler. */
void modules_prepare(void);

/* So far. */
struct module_counts {
    uint64_t loads, unloads;
};

struct module_counts modules_count(void);

/* Whether a module cannot do without a function of this name from another. */
bool modules_import(const char *name);

/* Whether a module's path has this in it. */
bool modules_include(const char *text);

bool modules_is_permanent(uintptr_t address);

/* Whether the loader has a module there, and is neither still mapping it nor unmapping it. For
 * use within a probe. */
bool modules_is_loaded(uintptr_t address);

/* False if no module is loaded at `base`. The fingerprint is of its build ID, if it has one. */
bool modules_fingerprint(uintptr_t base, struct fingerprint *fingerprint);

#endif
