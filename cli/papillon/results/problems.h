/* What the reader of a report must know. What many ranks have in common is said once. */
#ifndef RESULTS_PROBLEMS_H
#define RESULTS_PROBLEMS_H

#include <stdbool.h>

#include "papillon/results/path_tree.h"
#include "papillon/results/rank_set.h"

struct problem {
    struct ranks ranks;
    long double calls;
};

/* Starts zeroed. */
struct problems {
    struct tree texts;
    struct problem *all;
};

/* Takes over `text`, which may hold any bytes. The problem is valid until the next call. */
struct problem *problems_add(struct problems *problems, char *text);
struct problem *problems_add_for_rank(struct problems *problems, long long rank, char *text);

/* A new array of strings. Frees the problems. */
json_t *problems_finish(struct problems *problems, bool names_ranks);

/* Writes a report's problems to stderr, each after `prefix`. */
void problems_print(const json_t *report, const char *prefix);

#endif
