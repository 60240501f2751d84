/* Metric groups: events that belong together, and what is worked out from them. They are the
 * shipped ones and the user's, are read on first need, and last as long as the process. */
#ifndef GROUPS_GROUPS_H
#define GROUPS_GROUPS_H

#include "papillon/groups/group_file.h"

/* By name, or by the path of a file, which then joins the known groups in place of any of its name.
 * Ends the command, with the nearest names or the file's fault, if there is no such sound group. */
const struct group *groups_find(const char *name);

/* The first known group, faulty ones included; `next` leads to the rest. */
const struct group *groups_first(void);

/* Whether groups_find takes it for a file's: it has a slash, or ends in ".group". */
bool groups_is_path(const char *name);

/* NULL if none has that name. */
const struct group *groups_named(const char *name);

#endif
