/* One process's region report, ours or PAPI's, with each thread's calls added up by call path. */
#ifndef RESULTS_REGION_REPORT_H
#define RESULTS_REGION_REPORT_H

#include "papillon/results/fields.h"
#include "papillon/results/path_tree.h"
#include "papillon/results/problems.h"
#include "papillon/results/scanner.h"

#define REGION_REAL_TIME "real_time_nsec"
enum { REGION_REPORT_VERSION = 3, REGION_MOST_LEVELS = 1000 };

struct region_event {
    const char *name, *unit;
    papillon_origin_t origin;
    enum scope scope;
    const char *device;   /* or NULL */
    long long span_ns;    /* in a result of `stat`, as in its measurement */
    long long reading_ns; /* by which a call's count of what the node shares outlasts its time */
    bool is_instant;      /* a reading, which cannot be added to another */
    bool is_average;      /* such a reading, whose mean over the calls is wanted */
    bool is_peak;         /* of the whole process, and not added to another's */
    bool has_negative, has_non_finite; /* among its values, which a sum may hide */
    struct spread spread;
};

/* What one thread measured on one call path. */
struct region_row {
    size_t path;
    long long calls;
    bool is_process; /* the totals of `stat`, which its rows for threads only break down */
    bool is_idle;    /* a thread of `stat` that did none of the work */
    size_t width;
    struct region_cell {
        long double sum, latest;
        double weighted; /* the sum with each record's value taken for each of its calls */
        long long calls; /* that gave a value */
    } * cells;           /* by the number of the event */
};

/* Starts zeroed. */
struct region_report {
    struct run_info run;
    long long exit_status;
    bool is_incomplete; /* it was saved for a program that had not exited */
    MAP_OF(struct region_event) events;
    path_tree paths;
    struct region_row *rows;
    size_t row_count;
    struct strings lost_regions; /* those that lack calls */
    struct problems problems;
};

struct region_row *region_report_add_row(struct region_report *report, size_t path);
void region_report_add_value(const struct region_report *report, struct region_row *row,
                             size_t event, long double value, long long calls);
void region_report_add_uncounted(struct region_report *report, const char *event,
                                 const char *reason);
void region_report_free(struct region_report *report);

/* Reads the object `threads`, which the scanner has entered, and reports failure through that.
 * `copy`, unless it is NULL, gets each thread as it stands in the file. */
void region_report_read_threads(struct region_report *report, struct scanner *scanner,
                                struct json_stream *copy);

/* Then takes the file's other members, which label the values. */
void region_report_read_head(struct region_report *report, const json_t *head);

#endif
