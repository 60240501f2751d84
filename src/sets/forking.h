/* What becomes of event sets at a fork. Those that count the forking thread go on in the child,
 * from the values that they had. Nothing that the child does reaches the parent's counters. */
#ifndef SETS_FORKING_H
#define SETS_FORKING_H

/* Needs LOCK_LIBRARY. Returns 0 or an errno. */
int forking_register(void);

#endif
