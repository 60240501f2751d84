/* A counter of energy or of a network adapter may wrap twice between two readings by the program.
 * So while one is counted, a thread of the library's, with every signal blocked, looks at it in
 * between. */
#ifndef SOURCES_NODE_POLLER_H
#define SOURCES_NODE_POLLER_H

#include "sources/node/total.h"

struct polled_gauge;

/* To be freed with free. NULL, with the error recorded, on failure. */
struct polled_gauge *poller_make(const struct gauge *gauge);

/* The poller advances `total` from now on. */
int poller_add(struct polled_gauge *polled, struct total *total);

/* No look is under way when this returns. It need not have been added. */
void poller_remove(struct polled_gauge *polled);

#endif
