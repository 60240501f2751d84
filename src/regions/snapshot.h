/* Copies a program's records out of its journal, while its threads may be adding to them, into the
 * form that a report is made from. */
#ifndef REGIONS_SNAPSHOT_H
#define REGIONS_SNAPSHOT_H

#include "regions/mirror.h"
#include "regions/records.h"

/* It lasts until mirror_clear. */
struct snapshot {
    struct plan *plan; /* NULL if the journal is damaged */
    struct thread_records *threads;
    long long finished_calls;
};

/* `records` is a view. If there are more than `most_records` of calls and reads, all are folded. */
struct snapshot snapshot_take(struct mirror *mirror, const struct process_records *records,
                              size_t most_records);

#endif
