/* What `papillon report --json` writes, and what its page is drawn from. */
#ifndef RENDER_REPORT_JSON_H
#define RENDER_REPORT_JSON_H

#include "papillon/analysis/profile.h"
#include "papillon/analysis/region_summary.h"

enum { REPORT_VERSION = 1 };

enum report_reader {
    REPORT_FOR_PROGRAMS,
    REPORT_FOR_PAGE, /* which has no use for every call, and wants a profile's calls as a tree */
};

void report_json_write_regions(const struct region_summary *summary, enum report_reader reader,
                               struct json_stream *json);
void report_json_write_profile(const struct profile *profile, enum report_reader reader,
                               struct json_stream *json);

#endif
