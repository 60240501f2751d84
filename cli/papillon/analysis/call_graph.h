/* Sampled stacks by function and source line, where stack_totals.h has them by address. */
#ifndef ANALYSIS_CALL_GRAPH_H
#define ANALYSIS_CALL_GRAPH_H

#include "papillon/analysis/stack_totals.h"
#include "papillon/results/problems.h"

struct cost {
    long long self, total;
};

struct function {
    const char *name;
    const char *module, *file; /* either may be NULL */
    int line;                  /* where it is declared; 0 if that is unknown */
    struct cost cost;          /* a recursive call adds nothing to its total */
};

struct source_line {
    const char *file, *function;
    int line;
    long long self;
};

/* A function, as called through one chain of callers. */
struct call {
    size_t caller;   /* an earlier call, or TREE_TOP */
    size_t function; /* its position in the graph */
    struct cost cost;
};

struct call_graph {
    struct function *functions; /* the costliest first */
    size_t function_count;
    struct source_line *lines; /* likewise, and only those with a cost */
    size_t line_count;
    struct call *calls;
    size_t call_count;
};

/* Reads the modules' files, for which it also looks in `folder`. It adds a problem for each that it
 * cannot use, and for each large share of the stacks that is not known in full. */
struct call_graph call_graph_make(const struct stack_totals *stacks, const char *folder,
                                  struct problems *problems);
void call_graph_free(struct call_graph *graph);

#endif
