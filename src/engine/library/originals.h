/* Remembers what a thread's translations were made from, so as to notice when that changes behind
 * the engine's back: by native code, another thread, a debugger or /proc/self/mem.
 *
 * For code that is taken not to change, it keeps a digest of the lines that were translated, and
 * the bounds of the mapping. Code that may change checks its own bytes, so there only the loss of
 * execute permission matters. All of it needs the engine's lock, and signals blocked. */
#ifndef ENGINE_LIBRARY_ORIGINALS_H
#define ENGINE_LIBRARY_ORIGINALS_H

#include "engine/translate/translator.h"

enum { MAX_ORIGINAL_MAPPINGS = 256 };

struct original_mapping {
    uintptr_t start, end;
    uintptr_t return_at; /* an instruction that only returns, or 0 */
    bool is_permanent;
    bool is_one, is_part; /* of one of the kernel's mappings, as the probes first told */
};

struct originals {
    struct code_watcher watcher;
    struct translator *translator;
    const char *loss; /* why code may have run that was no longer there; for the owner to clear */

    struct original_page *pages; /* a hash table */
    size_t page_count, capacity;
    size_t line_count;
    uintptr_t last_line;
    int64_t used_from_ns, used_until_ns; /* of the latest region, if the cache is large */
    unsigned short_uses, patience;       /* how many in a row, and how many lead to a flush */
    size_t mapping_count;
    struct original_mapping mappings[MAX_ORIGINAL_MAPPINGS];
};

/* From all zeros. */
void originals_watch(struct originals *originals, struct translator *translator);
void originals_destroy(struct originals *originals);

/* Each of these makes the translator stale if it finds a change. */

/* No translation has run since the last check, so a change is no loss. */
void originals_check_before_use(struct originals *originals);

/* The same, at the start of a region and within one. */
void originals_check_at_start(struct originals *originals);
void originals_check_after_wait(struct originals *originals);

/* Translations may have run, so a change may be a loss. */
void originals_check_after_use(struct originals *originals);

#endif
