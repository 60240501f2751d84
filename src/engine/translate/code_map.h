/* The mappings from which a thread has run code, and whether that code may be rewritten. */
#ifndef ENGINE_TRANSLATE_CODE_MAP_H
#define ENGINE_TRANSLATE_CODE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/translate/modules.h"

struct code_range {
    uintptr_t start, end;
    uintptr_t limit;                /* how far an instruction that starts here may extend */
    bool may_change;                /* anything but a private, read-only mapping of a file */
    bool is_loose;                  /* such a mapping, but not one of the loader's */
    struct fingerprint fingerprint; /* of its module, if that can be unloaded */
    bool lacks_fingerprint;         /* though it can */
    bool is_checked;                /* its traces compare their bytes; for the translator to set */
};

enum { CODE_MAP_RANGES = 4096 };

struct code_map {
    size_t count;
    struct code_range ranges[CODE_MAP_RANGES]; /* in address order */
};

/* Why the kernel cannot be asked, or NULL. */
const char *code_map_unavailable(void);

/* The reason that stands for memory in which the processor would find no code either. */
extern const char code_map_not_code[];

/* Asks the kernel if `pc` is not known, and remembers the answer if there is room. Returns why the
 * code cannot be read, or NULL. */
const char *code_map_find(struct code_map *map, uintptr_t pc, struct code_range *range);

/* Drops what is known of these addresses. True if they held code that was taken not to change. */
bool code_map_forget(struct code_map *map, uintptr_t start, size_t length);

/* Drops all that may change. */
void code_map_forget_changing(struct code_map *map);

/* Whether a debugger may have written breakpoints into the code. */
bool code_map_is_debugged(void);

#endif
