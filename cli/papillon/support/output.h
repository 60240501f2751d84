/* Files for programs. A failure ends the command, naming the file and the cause. */
#ifndef SUPPORT_OUTPUT_H
#define SUPPORT_OUTPUT_H

#include <jansson.h>
#include <stdio.h>

/* "-" is standard output. */
FILE *output_open(const char *path);
void output_close(FILE *file, const char *path);

void output_json(const json_t *document, const char *path);

/* A JSON string of any bytes: one that is not part of valid UTF-8 is spelt \xNN. */
json_t *output_text(const char *text);

/* Writes a row from an array of strings, numbers and nulls, which it takes over. A string that a
 * spreadsheet would run as a formula gets an apostrophe in front. */
void output_csv_row(FILE *file, json_t *cells);

#endif
