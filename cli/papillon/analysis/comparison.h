/* Compares two summaries of regions, value by value, and judges the rises. */
#ifndef ANALYSIS_COMPARISON_H
#define ANALYSIS_COMPARISON_H

#include "papillon/analysis/region_summary.h"

struct comparison_rules {
    double limit;          /* in per cent */
    int slack;             /* a rise of no more than this passes, whatever its percentage */
    struct strings events; /* to judge; if none, the counts that repeat, if there are any */
    bool allows_removed_regions, allows_other_provenance;
};

enum verdict {
    VERDICT_UNJUDGED,
    VERDICT_ADDED,
    VERDICT_REMOVED,
    /* These were judged. */
    VERDICT_PASSED,
    VERDICT_WITHIN_SLACK,
    VERDICT_REGRESSED,
    /* These should have been, and could not be. */
    VERDICT_MISSING,
    VERDICT_INCOMPLETE,
    VERDICT_OTHER_UNIT,
    VERDICT_OTHER_PROVENANCE,
    VERDICT_IMPOSSIBLE,
};

/* What is judged. */
enum basis {
    BASIS_NAMED,
    BASIS_REPEATING_COUNTS,
    BASIS_VARYING_COUNTS,
    BASIS_NONE, /* a result has only clocks, peak memory and what is perturbed */
};

enum side { OLD, NEW, SIDES };

struct compared_value {
    const char *name;
    const struct region_value *sides[SIDES]; /* NULL where it is not */
    enum verdict verdict;
};

struct compared_region {
    const char *name;
    size_t depth;
    struct region sides[SIDES]; /* zeroed where it is not */
    MAP_OF(struct compared_value) values;
};

struct comparison {
    const struct comparison_rules *rules;
    const struct region_summary *sides[SIDES];
    size_t region_count;
    size_t judged, regressions, refusals;
    size_t other_provenances; /* among the refusals */
    const char *nonsense;     /* the first value to judge that cannot be true, and why; or NULL */
    struct strings warnings;
    enum basis basis;

    path_tree paths;
    size_t (*numbers)[SIDES]; /* by path, the number of each side's region plus one */
    size_t *order;            /* the paths, depth first */
};

/* The summaries are both of `stat`, or both of regions. They and the rules must outlast it. */
struct comparison comparison_make(const struct region_summary *old,
                                  const struct region_summary *new,
                                  const struct comparison_rules *rules);
void comparison_free(struct comparison *comparison);

/* The regions of both sides are numbered from 0, depth first. Each is to be freed. */
/* Whether one of the rules' events means that value. */
bool comparison_names(const char *typed, const char *name);

struct compared_region comparison_get(const struct comparison *comparison, size_t number);
void compared_region_free(struct compared_region *region);

/* That side of a value, or the other if it has only one. */
const struct measurement *compared_value_side(const struct compared_value *value, enum side side);

#endif
