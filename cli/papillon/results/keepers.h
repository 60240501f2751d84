/* A program that has died leaves its report of regions to its keeper, which needs a moment. */
#ifndef RESULTS_KEEPERS_H
#define RESULTS_KEEPERS_H

/* Waits, for a few seconds at most, until this machine has no keeper whose program has ended. The
 * command after a crash would otherwise read the report of the run before. */
void keepers_await(void);

#endif
