/* The caches and TLBs that a command's run is modelled with. */
#ifndef LAUNCH_CACHES_H
#define LAUNCH_CACHES_H

#include "sources/software/geometry.h"

/* For --caches, which goes before PAPILLON_CACHES. It starts the library again, or ends the command
 * if the text is wrong. */
void caches_choose(const char *text);

/* It keeps `cache_depth`. */
void caches_get(struct geometry *geometry);

/* As --caches takes them. Interned. */
const char *caches_describe(const struct geometry *geometry);

#endif
