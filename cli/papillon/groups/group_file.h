/* One metric group, and the reading of its text. */
#ifndef GROUPS_GROUP_FILE_H
#define GROUPS_GROUP_FILE_H

#include <stddef.h>

#include "util/formula.h"

#define GROUP_FILE_SUFFIX ".group"

enum { GROUP_MOST_BYTES = 256 * 1024, GROUP_MOST_INPUTS = 200, GROUP_MOST_FORMULAS = 200 };

/* What formulas know by `label`. Of several inputs with a label, the first that was measured holds.
 */
struct group_input {
    const char *label;
    const char *measurement; /* its name, or a pattern */
    int line_of_level;       /* if not 0, it is instead the line size of that level of cache */
    size_t term;             /* of the formulas: the position of the first input with its label */
};

/* Those with one name are alternatives, to be tried in turn. */
struct group_formula {
    const char *name, *unit, *text;
    struct formula compiled;
    bool is_alternative;                          /* to an earlier one */
    const struct group_formula *next_alternative; /* or NULL */
};

struct group {
    const char *name, *description, *explanation;
    const char *path;  /* NULL for a shipped group */
    const char *fault; /* "file:line: cause", and then the group is empty; or NULL */
    bool is_chosen;    /* by groups_find */
    size_t event_count;
    const char **events; /* the most important first; ends in NULL */
    size_t input_count, formula_count;
    struct group_input *inputs;
    struct group_formula *formulas;
    struct group *next;
};

/* Both return a new group, which may have a fault. `path` may be NULL for the first. */
struct group *group_file_parse(struct text name, const char *path, struct text text);
struct group *group_file_read(struct text name, const char *path);

#endif
