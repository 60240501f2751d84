/* Where the report goes, and what the user is told about it. */
#ifndef REGIONS_OUTPUT_H
#define REGIONS_OUTPUT_H

#include "regions/output_folder.h"

struct output {
    char *directory; /* absolute, unless the working directory is gone */
    bool prints_report, is_verbose;
};

/* Reads the settings, and warns now if the report will not be able to go where they say. */
int output_choose(struct output *output);

/* Writes a line to stdout if PAPI_HL_VERBOSE asks for it. `kind` is Info or Warning. */
void output_explain(const struct output *output, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Stores the report of a program that exits, elsewhere if it must, and else shows it on stderr. */
void output_store_report(const struct output *output, const struct report *report,
                         struct saved_report *saved);

/* Writes it to stdout if PAPI_REPORT asks for that. */
void output_print(const struct output *output, const struct report *report);

/* For a saver, which has nobody to tell of a failure or of another place. Only the last
 * report goes in the temporary directory if it must. */
bool output_save(const char *directory, const struct report *report, struct saved_report *saved);

#endif
