/* What the engine's host must supply. There are two: the library (library/), which is a guest in a
 * program that has started natively, and the runtime (cli/runtime/), which has the whole process
 * and no C library. Any of these may run in a signal handler. */
#ifndef ENGINE_HOST_H
#define ENGINE_HOST_H

#include "engine/arch.h"

/* Zeroed memory that costs nothing until it is touched, at `hint` if that is free. NULL on failure.
 */
void *host_map(uintptr_t hint, size_t size, int protection);
void host_unmap(void *address, size_t size);

/* A mapping that has code. */
struct code_range {
    uintptr_t start, end;
    uintptr_t limit;                /* how far an instruction that starts here may extend */
    bool may_change;                /* anything but a private, read-only mapping of a file */
    bool is_loose;                  /* such a mapping, but not one of the loader's */
    struct fingerprint fingerprint; /* of its module, if that can be unloaded */
    bool lacks_fingerprint;         /* though it can */
    bool is_checked;                /* its traces compare their bytes; for the translator to set */
};

/* The range around `pc`; all zeros if the processor would find no code there. Returns why the code
 * cannot be read, or NULL. */
const char *host_find_code(uintptr_t pc, struct code_range *range);

/* One such reason. Code under a key that allows reading is taken to be changing, so that it is
 * asked about again when the thread loses a right. */
#define HOST_KEY_FORBIDS_READING "the program runs code that a protection key forbids reading"

/* The engine has made a read, which the kernel counts as the program's. The papillon command, which
 * has parts of the engine and is no host, lacks this. */
__attribute__((weak, visibility("hidden"))) void host_note_read(long result);

/* Whether there may be a thread whose changes to the mappings the engine does not see. */
bool host_has_unseen_threads(void);

/* Whether a debugger may have written breakpoints into the code. */
bool host_is_debugged(void);

#endif
