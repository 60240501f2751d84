/* Which events every region records: chosen once for the process, from PAPI_EVENTS or by default.
 */
#ifndef REGIONS_PLAN_H
#define REGIONS_PLAN_H

#include "regions/arena.h"
#include "sets/eventset.h"

/* What a call records of the readings at its two ends. */
enum column_type { COLUMN_DELTA, COLUMN_INSTANT, COLUMN_AVERAGE, COLUMN_TYPES };

/* As PAPI_EVENTS and the report spell them. */
extern const char *const plan_type_words[COLUMN_TYPES];

/* An event is kept by name, because PAPI_shutdown forgets codes. */
struct column {
    char *name; /* its key in the report */
    const char *component;
    char unit[PAPI_MIN_STR_LEN], device[PAPI_MIN_STR_LEN];
    enum column_type type;
    bool is_double;
    _Atomic bool is_pending; /* it has had no value yet, so `is_double` is not known */
    enum scope scope;
    papillon_provenance_t provenance;
    _Atomic unsigned flags; /* PAPILLON_, of all readings so far */
};

#define PLAN_STILL_PENDING "no library had registered it as a number when a region ended"

struct dropped_event {
    char *name;
    char reason[FAILURE_REASON_SIZE];
};

struct plan {
    struct column *columns;
    size_t count;
    struct dropped_event *dropped;
    size_t dropped_count;
    bool is_multiplexed;
    bool avoids_pmu; /* as its sets do */
    _Atomic unsigned clock_flags;
    /* A call's time leaves out one reading of the events, which a total of the node's takes in. */
    bool times_readings;
    _Atomic long long readings, readings_ns;
};

/* Tells the user of each event that it drops. Fails only for a lack of memory or descriptors, and
 * then leaves the plan empty. The library must be up. */
int plan_make(struct plan *plan);

/* Makes a stopped event set of the plan's events. */
int plan_create_set(const struct plan *plan, int *handle);

/* Once a pending column has a value. */
void plan_settle(struct column *column);

/* NULL, with the error recorded, if there is no memory. */
struct plan *plan_copy(const struct plan *plan, struct arena *arena);

#endif
