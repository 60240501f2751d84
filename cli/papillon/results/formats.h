/* The readers of each format, for result.c. They report failure through the scanner. */
#ifndef RESULTS_FORMATS_H
#define RESULTS_FORMATS_H

#include "papillon/results/json_scanner.h"
#include "papillon/results/result.h"

/* Reads the object `threads`, which the scanner has entered. */
void records_read_threads(struct result *result, struct scanner *scanner);
/* Labels the values, once the whole file is read. */
void records_describe(struct result *result);

/* Reads a result of `stat` from the head. */
void totals_take(struct result *result, struct scanner *scanner);

#endif
