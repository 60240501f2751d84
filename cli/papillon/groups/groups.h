/* Metric groups: events that belong together, and what is worked out from them. They are the
 * shipped ones and the user's, are read on first need, and last as long as the process. */
#ifndef GROUPS_GROUPS_H
#define GROUPS_GROUPS_H

#include <jansson.h>
#include <stddef.h>

#include "util/formula.h"

enum { GROUP_MOST_BYTES = 256 * 1024, GROUP_MOST_INPUTS = 200, GROUP_MOST_FORMULAS = 200 };

/* A quantity that formulas know by `label`. Of several with a label, the first at hand holds. */
struct group_input {
    const char *label, *quantity;
    int line_of_level; /* if not 0, it is the line size of that level of cache */
};

/* Those with one name are alternatives. A term is the index of the first input with its label. */
struct group_formula {
    const char *name, *unit, *text;
    struct formula compiled;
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
    char *storage;
    struct group *next;
};

/* By name, or by the path of a file, which then joins the known groups in place of any of its name.
 * Ends the command, with the nearest names or the file's fault, if there is no such sound group. */
const struct group *groups_find(const char *name);

/* The first known group, faulty ones included; `next` leads to the rest. */
const struct group *groups_first(void);

/* Whether groups_find takes it for a file's: it has a slash, or ends in ".group". */
bool groups_is_path(const char *name);

/* NULL if none has that name. */
const struct group *groups_named(const char *name);

/* From an array of quantities (events, and perhaps "elapsed time" in ns and "peak memory" in
 * bytes), a new array with every metric of every known group that can be worked out, those of
 * chosen groups first. Each also has its `group` and `formula`. The counts may be any machine's, so
 * a metric that needs a line size assumes 64 bytes, and its name says so. */
json_t *groups_metrics(const json_t *quantities);

/* The same for counts that were taken on this machine, whose line sizes are used. */
json_t *groups_metrics_here(const json_t *quantities);

/* Before a run that counts the event: notes what the patterns that match it stand for, so that a
 * sum is known to be short even if a device goes meanwhile. */
void groups_take_stock(const char *event);

#endif
