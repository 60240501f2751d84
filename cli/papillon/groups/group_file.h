/* The text of a group, as docs/reference/file-formats.md describes it. */
#ifndef GROUPS_GROUP_FILE_H
#define GROUPS_GROUP_FILE_H

#include "papillon/groups/groups.h"

#define GROUP_FILE_SUFFIX ".group"

/* Both return a new group, which may have a fault. `path` may be NULL for the first. */
struct group *group_file_parse(struct text name, const char *path, struct text text);
struct group *group_file_read(struct text name, const char *path);

void group_file_free(struct group *group);

#endif
