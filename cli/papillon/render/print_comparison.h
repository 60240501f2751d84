/* Compares two reports of regions, value by value, and judges the rises. */
#ifndef RENDER_PRINT_COMPARISON_H
#define RENDER_PRINT_COMPARISON_H

#include <jansson.h>
#include <stdbool.h>

struct gate {
    double limit;   /* in per cent */
    int slack;      /* a rise of no more than this passes, whatever its percentage */
    json_t *events; /* the names to judge; NULL for the counts that repeat, if there are any */
    bool allows_removed_regions;
};

struct outcome {
    size_t judged, regressions;
    size_t refusals; /* values that should have been judged, and could not be */
};

/* Prints the table on stdout, and warnings on stderr. */
struct outcome comparison_print(const json_t *old, const json_t *new, const struct gate *gate);

#endif
