/* The report of a recording, as a JSON document and in the forms that are made from it.
 * docs/reference/file-formats.md describes it. */
#ifndef ANALYSIS_PROFILE_FORMS_H
#define ANALYSIS_PROFILE_FORMS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Whether it is a recording, is named like one, or is a directory of ranks' recordings. */
bool profile_is_at(const char *path);

/* NULL, once `command` has complained, if nothing can be read. */
json_t *profile_load(const char *path, const char *command);

/* Shows the first `rows` of each table. */
void profile_print(const json_t *report, size_t rows, FILE *file);

void profile_write_csv(const json_t *report, FILE *file);
void profile_write_folded(const json_t *report, FILE *file);
void profile_write_html(const json_t *report, FILE *file);

#endif
