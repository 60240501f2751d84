/* Patterns for the names of events, in which '*' stands for any part. */
#ifndef UTIL_PATTERN_H
#define UTIL_PATTERN_H

#include <stdbool.h>

bool pattern_is_one(const char *name);

/* Letter case makes no difference, and a GPU's model may be left out, as it may of a name. */
bool pattern_matches(const char *pattern, const char *name);

#endif
