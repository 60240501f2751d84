/* A program that has died leaves its report of regions to its keeper, which needs a moment. One
 * that has no keeper leaves its journal, the file with its records, for a later one. */
#ifndef UTIL_KEEPERS_H
#define UTIL_KEEPERS_H

#include <stdbool.h>
#include <stdint.h>

enum { KEEPERS_PATH_SIZE = 160 };

/* Waits, for a few seconds at most, until no keeper in sight has a program that has ended. */
void keepers_await(void);

/* A new path for the journal of a report that goes under `directory`; false if that is not there.
 * `tag` is 0, or marks it for one reader. */
bool keepers_name_journal(const char *directory, int64_t tag, char path[KEEPERS_PATH_SIZE]);

/* Opens each of this user's journals for that directory, or with that tag if it is NULL, and
 * deletes those for which `save` returns true. */
void keepers_take_journals(const char *directory, int64_t tag,
                           bool (*save)(int journal, const char *path, void *context),
                           void *context);

#endif
