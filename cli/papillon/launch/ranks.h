/* This process's place in a parallel job. */
#ifndef LAUNCH_RANKS_H
#define LAUNCH_RANKS_H

#include <stdbool.h>

#include "papillon/results/measurement.h"

/* False with no launcher, in a job of one, and in a batch script itself. */
bool ranks_are_several(void);

/* For a result's head. The caller frees the list of the command's words. */
struct run_info ranks_describe_run(char **command);

/* Where to write what the user wants in `path`: there, or among several ranks in this rank's file
 * of that directory, which is made. Ends the command now if it cannot be written. A new string. */
char *ranks_output_path(const char *path, const char *extension);

/* Takes a path from ranks_output_path, when the result is ready. If another process has written
 * there meanwhile, it has this rank too: then this says so, and returns a name beside that. */
const char *ranks_avoid_twin(const char *path);

#endif
