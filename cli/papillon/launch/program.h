/* What a program's file tells before it is run: whether a library can be preloaded into it, and how
 * it was linked with PAPI. */
#ifndef LAUNCH_PROGRAM_H
#define LAUNCH_PROGRAM_H

#include <stdbool.h>

/* Each path at which execvp would look for the program, as a new string, and then NULL. `*rest`
 * starts as NULL. */
char *program_next_path(const char *program, const char **rest);

/* Where libpapi is, and so the folder of the runtime and of what is preloaded. The caller frees it.
 */
char *program_library_folder(void);

enum preloading {
    PRELOAD_POSSIBLE, /* as far as the file tells */
    PRELOAD_STATIC,
    PRELOAD_PRIVILEGED,
    PRELOAD_32_BIT,
};

/* Here and below, `program` is looked for in PATH, as execvp does. */
enum preloading program_preloading(const char *program);

/* Why a program will not load what is preloaded, such as "is statically linked". */
const char *program_why_not_preloaded(enum preloading preloading);

struct papi_linkage {
    char soname[64];   /* of the libpapi that it needs, or empty */
    bool has_own_papi; /* it defines PAPI's functions itself */
    bool has_papillon; /* and they are Papillon's */
};

/* All is empty or false for a script, or a file that cannot be read. */
struct papi_linkage program_papi_linkage(const char *program);

#endif
