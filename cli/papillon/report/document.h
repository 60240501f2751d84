/* Turns merged ranks into the `regions` of a report, as docs/reference/file-formats.md describes
 * them. */
#ifndef REPORT_DOCUMENT_H
#define REPORT_DOCUMENT_H

#include "papillon/report/merge.h"

/* A new array. It uses up the values by rank. */
json_t *document_regions(struct merge *merge, bool has_metrics);

#endif
