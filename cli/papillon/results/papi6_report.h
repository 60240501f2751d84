/* The region files of PAPI 6.0. Their threads and regions are arrays, each region is one total over
 * its calls, and nothing tells which region was inside which. */
#ifndef RESULTS_PAPI6_REPORT_H
#define RESULTS_PAPI6_REPORT_H

#include "papillon/results/region_report.h"

/* Whether a file with these members is one. */
bool papi6_report_is(const json_t *head);

/* As region_report_read_threads, for that member of `head`. Each region is one folded record. */
void papi6_report_read_threads(struct region_report *report, const json_t *head,
                               struct scanner *scanner, struct json_stream *copy);

#endif
