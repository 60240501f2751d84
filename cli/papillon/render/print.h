/* Each result as text for people. Each kind has a file, print_KIND.c. */
#ifndef RENDER_PRINT_H
#define RENDER_PRINT_H

#include "papillon/analysis/comparison.h"
#include "papillon/analysis/profile.h"
#include "papillon/analysis/region_summary.h"
#include "papillon/results/stat_result.h"

void print_regions(const struct region_summary *summary, FILE *file);
void print_comparison(const struct comparison *comparison, FILE *file);

enum { PRINT_USUAL_ROWS = 15 };

/* Shows the first `rows` of each table. */
void print_profile(const struct profile *profile, size_t rows, FILE *file);

/* On stderr, since stdout is the measured command's. */
void print_stat(const struct stat_result *result);
void print_stat_interval(const struct stat_interval *interval);

#endif
