/* The keeper: a small process that saves the finished regions of a program, in case that should
 * never exit. This is the program's side, and src/keeper/ has the other.
 *
 * It is no thread, since a first thread slows the C library and bars unshare; and no child, since
 * the program might wait for it, but an orphan or the child of a stand-in. The program does nothing
 * for it but write its records in the journal, so no saving shows in a region's counts, and no file
 * system can hold a region up. */
#ifndef REGIONS_KEEPER_H
#define REGIONS_KEEPER_H

#include "regions/records.h"

/* Starts the journal with a copy of the plan, and a keeper unless the user wants none. `obstacle`
 * is NULL, or why one that is wanted cannot start; the journal is then left for a later one, if it
 * can be. The result is NULL, with the error recorded, if there is no memory. Needs LOCK_REGIONS,
 * and the process's mark set. */
struct process_records *keeper_start(const struct plan *plan, const struct run_origin *origin,
                                     const char *directory, const char **obstacle);

#endif
