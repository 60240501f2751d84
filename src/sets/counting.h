/* Starts, reads and stops event sets. None of this takes a lock, or allocates once a set has run.
 */
#ifndef SETS_COUNTING_H
#define SETS_COUNTING_H

#include "sets/eventset.h"

int counting_start(struct eventset *set);

/* `values` may be NULL. The set stops even if its counts turn out to be lost. */
int counting_stop(struct eventset *set, long long *values);

/* A stopped set gives its final values. */
int counting_read(struct eventset *set, long long *values);
int counting_accumulate(struct eventset *set, long long *values);

/* Makes the counts go on from `values`, or from zero if that is NULL. */
int counting_write(struct eventset *set, const long long *values);

papillon_origin_t counting_origin(const struct eventset *set, size_t position);

/* Keeps a running set's counts as they are now, because its thread is ending. */
void counting_freeze(struct eventset *set);

/* For forking.c. The first keeps a running set's counts, and is false if they cannot be read. In
 * the child, the second makes the frozen set go on from them. */
bool counting_note_fork(struct eventset *set);
void counting_resume(struct eventset *set);

#endif
