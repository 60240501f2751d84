/* Reports of the kind "regions": from region reports or results of `stat`, one or many ranks'. */
#ifndef ANALYSIS_REGIONS_H
#define ANALYSIS_REGIONS_H

#include <jansson.h>
#include <stdio.h>

/* Parts of the document that take time or memory. */
enum {
    REGIONS_METRICS = 1,
    REGIONS_BY_RANK = 2,
    REGIONS_EVERY_CALL = 4,
};

/* The document. If nothing can be read, it names the file and the cause on stderr, after `command`,
 * and returns NULL. */
json_t *regions_load(const char *path, unsigned parts, const char *command);

void regions_print(const json_t *report, FILE *file);
void regions_write_csv(const json_t *report, FILE *file);

#endif
