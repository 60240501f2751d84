/* Puts a report in the folder papi_hl_output, which only ever holds whole reports of one run.
 *
 * Ranks share nothing but the file system, where locks may not work, so each step is one rename
 * that fails if another process has got there first. */
#ifndef REGIONS_OUTPUT_FOLDER_H
#define REGIONS_OUTPUT_FOLDER_H

#include <limits.h>

#include "regions/report.h"

#define OUTPUT_FOLDER_NAME "papi_hl_output"

/* Creates `directory` and those above it, and checks that it can be written. */
int output_folder_prepare(const char *directory);

/* Puts the report in the folder under `directory`, and gives the file's path. */
int output_folder_store(const char *directory, const struct report *report, char path[PATH_MAX]);

#endif
