/* How a process that was forked from one that adopts orphans gets a keeper. One that it started
 * itself would be adopted, so it sends its journal to that ancestor's keeper, which starts another.
 *
 * They meet at an abstract socket, and each checks that the other is of the same user. Functions
 * return a descriptor, which is close-on-exec, or -1. */
#ifndef REGIONS_HANDOVER_H
#define REGIONS_HANDOVER_H

#include "util/run.h"

struct handover_name {
    char text[96];
};

/* The same for the processes of one origin that see the same files and processes. */
struct handover_name handover_name(const struct run_origin *origin);

int handover_listen(const char *name);
/* It does not wait. */
int handover_connect(const char *name);

/* Returns 0 or an errno. */
int handover_send(int connection, int journal);
int handover_receive(int connection);

#endif
