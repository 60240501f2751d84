/* One thread's calls of regions, in the order that they began. Past a limit, a call gets no record
 * of its own but is *folded*: added to one total for its call path.
 *
 * Only that thread writes. Nothing is ever moved, and a call does not change once it `is_complete`,
 * so the report can be made at any moment with no lock: while the thread runs on, by a signal
 * handler that has interrupted it, or by the keeper once it has been killed. */
#ifndef REGIONS_CALL_LOG_H
#define REGIONS_CALL_LOG_H

#include <sys/types.h>

#include "regions/paths.h"

/* What PAPI_hl_read found. */
struct region_read {
    struct region_read *next;
    long long values[];
};

/* A region's cost is partly that of getting the memory for this, so it is kept small. */
struct call {
    struct call *_Atomic next;
    struct call *parent;
    struct path *_Atomic path; /* NULL while it is spare */
    union {
        struct region_read *reads; /* the newest first while it is open, then the oldest first */
        const char *loss;          /* once it `is_lost`: why */
    };

    /* While it is open. */
    struct call *outer_of_region; /* the same region's next open call, or the next spare call */
    unsigned engine_mark;
    bool is_enclosing; /* it is the innermost call, or an ancestor of that */
    bool is_to_fold;   /* and will then be spare, and never complete */

    _Atomic bool is_complete, is_lost;

    /* The report's own. */
    enum __attribute__((packed)) { CALL_SPARE, CALL_REPORTED, CALL_LOST } verdict;
    int report_id; /* of its nearest reported ancestor, if it is not reported itself */

    long long values[]; /* the reading at its start; once complete, what it measured */
};

/* Where a report finds a thread's records. It is in the journal with them. */
struct thread_records {
    struct thread_records *_Atomic next;
    pid_t tid;
    struct call *_Atomic calls;
    struct path *_Atomic paths;
    _Atomic long long unkept_reads;

    /* The report's own: how many of the calls it has looked at. */
    size_t surveyed;
};

/* The thread's own. It starts zeroed. */
struct call_log {
    struct thread_records *records;
    struct paths paths;
    size_t width;              /* values in a reading */
    size_t room;               /* for further records of calls and of reads */
    struct call *_Atomic *end; /* of the list */
    struct call *innermost, *spare;
    size_t open_count;
    const char *last_loss;
    struct arena arena;
};

/* For the calling thread. False, with the error recorded, if there is no memory. */
bool call_log_prepare(struct call_log *log, size_t width, size_t most_records);

/* NULL, with the error recorded, if there is no memory. The caller fills in
 * the values. */
struct call *call_log_begin(struct call_log *log, const char *name);

int call_log_add_read(struct call_log *log, struct call *call, const long long *values);

/* The innermost open call of that name, or NULL. */
struct call *call_log_find_open(const struct call_log *log, const char *name);

/* `call` came from call_log_find_open, and has its final values or has been folded. Calls that
 * began inside it and are still open stay so, but enclose no more. */
void call_log_complete(struct call_log *log, struct call *call);

/* Gives up every open call. */
void call_log_lose_open(struct call_log *log, const char *reason);
/* The same, but for the call that began last. */
void call_log_lose_earlier(struct call_log *log, const char *reason);

#endif
