/* Every output of the command goes through here. A regular file is written whole or not at all.
 * Anything else is a stream: "-" for standard output, a pipe, a device, or a descriptor's name such
 * as /dev/stdout. */
#ifndef RENDER_OUTPUT_H
#define RENDER_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "util/json_stream.h"

bool output_is_standard(const char *path);
bool output_is_stream(const char *path);

/* Whether both lead to one file, which need not exist. */
bool output_is_same(const char *a, const char *b);

/* Ends the command if `path` cannot be written. It changes nothing. */
void output_check(const char *path);

typedef void output_writer(FILE *file, const void *context);

/* Returns 0 or an errno. */
int output_store(const char *path, output_writer *write, const void *context);

/* The same, but it tells of a failure on stderr, and then returns false. */
bool output_write(const char *path, output_writer *write, const void *context);

/* To be closed with fclose. NULL, with errno, after a failure. */
FILE *output_open_stream(const char *path);

/* In the layout that the command gives all its files. */
struct json_stream output_begin_json(FILE *file);
void output_end_json(const struct json_stream *json);

#endif
