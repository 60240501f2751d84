/* Turns merged ranks into the `regions` of a report, as docs/reference/file-formats.md describes
 * them. */
#ifndef ANALYSIS_REGION_SUMMARY_H
#define ANALYSIS_REGION_SUMMARY_H

#include "papillon/analysis/region_totals.h"

/* A new array. It uses up the values by rank. */
json_t *document_regions(struct merge *merge, bool has_metrics);

#endif
