/* One process's file, read and checked: a region report, ours or PAPI's, or a result of `stat`. */
#ifndef RESULTS_RESULT_H
#define RESULTS_RESULT_H

#include <papillon.h>
#include <stdbool.h>

#include "papillon/results/path_tree.h"

#define RESULT_REAL_TIME    "real_time_nsec"
#define RESULT_ELAPSED_TIME "elapsed time"
enum { RESULT_MOST_LEVELS = 1000, RESULT_UNSTATED = -1 };

/* A long double holds every 64-bit count exactly. */
struct cell {
    long double sum, latest;
    long long calls; /* that gave a value */
};

/* What one thread measured on one call path. */
struct row {
    size_t path;
    long long calls;
    bool is_process; /* the totals of `stat`, which its rows for threads only break down */
    size_t width;
    struct cell *cells; /* by column */
};

/* Those who share a count all see the same work, which must be counted once. */
enum sharing { SHARED_BY_NONE, SHARED_BY_PROCESS, SHARED_BY_NODE };

struct column {
    const char *unit;
    papillon_origin_t origin;
    bool is_instant; /* a reading, which cannot be added to another */
    bool is_peak;    /* of the whole process, and not added to another's */
    json_t *spread;
    enum sharing sharing;
};

struct result {
    json_t *head; /* the top-level members; it owns the strings here */
    bool is_stat;
    const char *run, *host; /* "" if it is not stated */
    long long rank, job_size, exit_status;
    struct tree paths, names;
    struct column *columns; /* one for each of the names */
    struct row *rows;
    size_t row_count;
    json_t *lost;       /* the names of regions that lack calls, as keys */
    json_t *notes;      /* by text, the number of calls that it concerns, or 0 */
    json_t *every_call; /* the threads in PAPI 7's layout, if they were asked for */
};

/* Returns NULL, or the cause of failure, which the caller frees. Free the result either way. */
char *result_read(struct result *result, const char *path, bool keeps_every_call);
void result_free(struct result *result);

/* For the readers of the formats. The second takes over `text`. */
struct row *result_add_row(struct result *result, size_t path);
void result_note(struct result *result, char *text, long long calls);
void result_note_uncounted(struct result *result, const json_t *name_and_reason);
void result_add_value(struct row *row, size_t column, long double value, long long calls);

/* From the `scope` of a quantity or an event's definition. */
enum sharing result_sharing(const json_t *label);

/* A JSON number, or one in a string. Anything too large to add up is NaN. */
bool result_number(const json_t *value, long double *number);

#endif
