/* Gets a journal its keeper. Both functions wait until that says it is at work, and return NULL, or
 * else why there is none. */
#ifndef REGIONS_KEEPER_LAUNCH_H
#define REGIONS_KEEPER_LAUNCH_H

/* `handover` is NULL unless the process adopts orphans. It is then the name at which the keeper
 * serves the processes that this one forks. */
const char *keeper_launch(int journal, const char *handover);

/* From an ancestor's keeper. */
const char *keeper_launch_through(int connection, int journal);

#endif
