/* What about a process keeps it from starting a keeper, or from making that an orphan. */
#ifndef REGIONS_OBSTACLES_H
#define REGIONS_OBSTACLES_H

#include <stdbool.h>

/* For process 1, as the library is loaded. */
void obstacles_note_start(void);

/* NULL, or why the attempt might harm the program. Needs the process's mark set. */
const char *obstacles_find(void);

/* An orphan goes to the nearest such ancestor, which might take it for a child of its own. */
bool obstacles_adopts_orphans(void);

#endif
