/* Several runs of the command, and the result that they add up to. */
#ifndef STAT_SERIES_H
#define STAT_SERIES_H

#include "papillon/commands/stat/single_run.h"

/* Stops after a run that fails, or is interrupted. With `cleans_time`, a native run follows each
 * that the engine perturbed. `status` gets the last run's, as from wait. */
struct stat_result series_run(const struct run_request *request, int runs, bool cleans_time,
                              int *status);

#endif
