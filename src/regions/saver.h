/* Stores incomplete reports of a process, and says when the next is due. Its owner is the keeper,
 * or else the process itself. */
#ifndef REGIONS_SAVER_H
#define REGIONS_SAVER_H

#include "regions/mirror.h"
#include "regions/records.h"

/* Starts zeroed, but for an open mirror. */
struct saver {
    struct mirror mirror;
    struct process_records *records; /* a view */
    /* Taken at the start, since the program may give up privileges that a keeper still has. */
    char directory[PATH_MAX];
    struct run run;
    pid_t pid;
    char id[REPORT_ID_SIZE];
    int64_t start_ns;
    long long saved_calls; /* -1 before the first report */
};

/* Returns the nanoseconds until the first saving, or -1 if the journal is damaged. */
int64_t saver_start(struct saver *saver);

/* Returns those until the next. A failure leaves the report before. */
int64_t saver_save(struct saver *saver, enum report_kind kind);

/* The last saving, for a journal that was left behind. False if that is still needed. */
bool saver_save_late(struct saver *saver);

#endif
