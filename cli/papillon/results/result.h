/* One rank's file, of any kind, read and checked. */
#ifndef RESULTS_RESULT_H
#define RESULTS_RESULT_H

#include "papillon/results/recording.h"
#include "papillon/results/region_report.h"
#include "papillon/results/stat_result.h"

/* The `format` of what `papillon report --json` writes, which is no result. */
#define REPORT_FORMAT "papillon-report"

/* What a file is read as. */
enum result_reading {
    READ_RECORDING,
    READ_COUNTS,     /* a region report or a result of `stat`, whichever it is */
    READ_EVERY_CALL, /* the same, with a copy of its calls */
};

/* Two members of a file, as indented JSON, for `papillon report --every-call` to pass on. */
struct every_call {
    char *event_definitions; /* NULL if it has none */
    char *threads;
};

enum result_kind { RESULT_REGIONS, RESULT_STAT, RESULT_RECORDING };

struct result {
    enum result_kind kind;
    /* The reader fills in the one of that kind, and leaves the others zeroed. */
    struct region_report regions;
    struct stat_result stat;
    struct recording recording;
    struct every_call every_call;
};

/* Returns NULL, or a new string with the cause of failure. The result is to be freed either way. */
char *result_read(struct result *result, const char *path, enum result_reading reading);
void result_free(struct result *result);

const struct run_info *result_run(const struct result *result);

#endif
