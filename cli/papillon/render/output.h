/* Where an output goes: a file, or standard output for "-". A failure ends the command, naming the
 * file and the cause. */
#ifndef RENDER_OUTPUT_H
#define RENDER_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "util/json_stream.h"

bool output_is_standard(const char *path);

FILE *output_open(const char *path);
void output_close(FILE *file, const char *path);

/* The same for JSON, in the layout that the command gives all its files. */
struct json_stream output_open_json(const char *path);
void output_close_json(const struct json_stream *json, const char *path);

#endif
