/* Reads files of event definitions, in PAPI's format. One thread at a time. */
#ifndef EVENTS_USER_FILE_H
#define EVENTS_USER_FILE_H

#include "util/text.h"

enum { USER_FILE_LIMIT = 4 << 20, USER_LINE_LIMIT = 8191 };

/* A wrong line costs only its own event, and gets a notice. The first such error is returned. */
int user_file_load(const char *path);
int user_file_parse(const char *path, struct text contents);

#endif
