/* The report of a program that has died is not up to date until a keeper has saved it once more. */
#ifndef LAUNCH_LAST_SAVINGS_H
#define LAUNCH_LAST_SAVINGS_H

/* Waits for this machine's keepers to do that, and starts one for each journal that a program
 * without one has left. `path` is a report, its folder, or the directory of that. */
void last_savings_complete(const char *path);

#endif
