/* The numbers by which the application knows its event sets. A number that has been destroyed, or
 * has outlived PAPI_shutdown, does not come to mean another set. */
#ifndef SETS_HANDLES_H
#define SETS_HANDLES_H

#include "sets/eventset.h"

/* Registers the calling thread too. */
int handles_create(int *handle);

/* The set must be stopped. */
void handles_destroy(struct eventset *set);

/* Stops and destroys the set, if it is still there. Leaves the last error as it was. */
void handles_discard(int handle);

/* NULL, with the error recorded, if there is no such set. Takes no lock. */
struct eventset *handles_find(int handle);

/* No set is created or destroyed meanwhile, except by `visit` returning true, which destroys that
 * one. */
void handles_visit(bool (*visit)(struct eventset *set, void *context), void *context);

#endif
