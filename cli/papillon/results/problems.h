/* What the reader of a report must know. What many ranks have in common is said once. */
#ifndef RESULTS_PROBLEMS_H
#define RESULTS_PROBLEMS_H

#include "papillon/support/containers.h"
#include "papillon/support/intern.h"

/* Starts zeroed. The owner frees `ranges`. */
struct rank_set {
    struct rank_range {
        long long first, last;
    } * ranges;
    size_t count;
};

/* In ascending order; a rank may come again at once. An empty range adds nothing. */
void rank_set_add(struct rank_set *ranks, long long first, long long last);

/* A new string such as "rank 3" or "ranks 0-2, 7". */
char *rank_set_text(const struct rank_set *ranks);

struct problem {
    const char *text;
    struct rank_set ranks;
    long double calls; /* of regions, that it concerns; or 0 */
};

/* Starts zeroed. */
struct problems {
    MAP_OF(struct problem) all;
};

/* Both return the problem with that text, which is valid until the next call. */
struct problem *problems_add(struct problems *problems, const char *format, ...) TOOL_FORMAT(2);
struct problem *problems_add_for_rank(struct problems *problems, long long rank, const char *format,
                                      ...) TOOL_FORMAT(3);

void problems_free(struct problems *problems);

/* A new list, with a line for each. */
struct strings problems_lines(const struct problems *problems, bool names_ranks);

/* Writes such lines to stderr, each after `prefix`. */
void problems_print(struct strings lines, const char *prefix);

#endif
