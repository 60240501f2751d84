/* How a program's file was linked with PAPI, as far as its ELF sections tell. */
#ifndef LAUNCH_LINKAGE_H
#define LAUNCH_LINKAGE_H

#include <stdbool.h>

struct linkage {
    char soname[64];   /* of the libpapi that it needs, or empty */
    bool has_own_papi; /* it defines PAPI's functions itself */
    bool has_papillon; /* and they are Papillon's */
};

/* All is empty or false for a script, or a file that cannot be read. */
struct linkage linkage_of(const char *path);

#endif
