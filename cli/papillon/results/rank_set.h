/* Sets of ranks, kept and shown as ranges. */
#ifndef RESULTS_RANK_SET_H
#define RESULTS_RANK_SET_H

#include <stddef.h>

struct rank_range {
    long long first, last;
};

/* Starts zeroed. The owner frees `ranges`. */
struct ranks {
    struct rank_range *ranges;
    size_t count;
};

/* In ascending order; a rank may come again at once. An empty range adds nothing. */
void ranks_add(struct ranks *ranks, long long first, long long last);

/* A new string such as "rank 3" or "ranks 0-2, 7". */
char *ranks_text(const struct ranks *ranks);

#endif
