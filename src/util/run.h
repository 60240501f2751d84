/* Which run this process is part of, and its rank there. Processes find that out alone, from what
 * their launcher told them or from where they were forked. */
#ifndef UTIL_RUN_H
#define UTIL_RUN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "util/python_family.h"

enum { RUN_ID_SIZE = 24, NO_RANK = -1 };

struct run {
    char id[RUN_ID_SIZE]; /* letters, digits and a hyphen */
    int rank;
    int ranks;               /* 0 if the launcher does not tell */
    bool has_other_ranks;    /* not in a job of one, nor in a batch script itself */
    bool borrows_rank;       /* the rank is that of a process that this one was forked from */
    struct timespec started; /* by the clock that stamps files */
};

/* The process that the run's id goes back to. Those forked from it keep its origin. */
struct run_origin {
    pid_t pid, parent;
    int rank;
    int64_t ns;
    struct timespec time;
    struct python_family family; /* if it has no rank */
};

/* Take it once, as the process starts. */
struct run_origin run_origin_here(void);

void run_identify(const struct run_origin *origin, struct run *run);

/* How many ranks the launcher has put on this node; less than 1 if it does not tell. */
int run_ranks_on_node(void);

/* Whether `id` is of ranks whose launcher does not name their job. */
bool run_is_by_parent(const char *id);

/* Whether a report that carries `id`, and was written at that time, is of the same run. */
bool run_includes(const struct run *run, const char *id, struct timespec written);

bool run_started_after(const struct run *run, struct timespec time);

#endif
