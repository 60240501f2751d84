/* Each result as CSV. A text that a spreadsheet would run as a formula gets an apostrophe in front.
 */
#ifndef RENDER_CSV_H
#define RENDER_CSV_H

#include "papillon/analysis/profile.h"
#include "papillon/analysis/region_summary.h"
#include "papillon/results/stat_result.h"

/* A row for each value and each metric of each region. */
void csv_write_regions(const struct region_summary *summary, FILE *file);

/* A row for each function, line, thread, rank and point of memory. */
void csv_write_profile(const struct profile *profile, FILE *file);

/* A row for each total and metric, and for each event of each thread and interval. */
void csv_write_stat(const struct stat_result *result, FILE *file);

#endif
