/* A profile by function and source line, where merge.h has it by address. */
#ifndef ANALYSIS_CALL_GRAPH_H
#define ANALYSIS_CALL_GRAPH_H

#include "papillon/analysis/stack_totals.h"

struct tally {
    long long self, total;
};

/* Starts zeroed. */
struct calls {
    struct tree function_keys;
    struct function {
        json_t *description; /* name, module, file and line */
        struct tally tally;  /* a recursive call adds nothing to its total */
    } * functions;

    struct tree files;
    struct pairs lines; /* of function, and file << 32 | line */
    long long *line_values;

    struct pairs paths; /* of the caller's number plus one, and a function; callers come first */
    struct tally *path_tallies;
};

/* Reads the modules' files, for which it also looks in `folder`. Adds to the profile's problems. */
void calls_resolve(struct calls *calls, struct profile *profile, const char *folder);
void calls_free(struct calls *calls);

#endif
