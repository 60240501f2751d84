/* Puts a report in the folder papi_hl_output, which only ever holds whole reports of one run.
 *
 * Ranks share nothing but the file system, where locks may not work, so each step is one rename
 * that fails if another process has got there first. */
#ifndef REGIONS_OUTPUT_FOLDER_H
#define REGIONS_OUTPUT_FOLDER_H

#include <limits.h>

#include "regions/report.h"

#define OUTPUT_FOLDER_NAME "papi_hl_output"

enum { OUTPUT_NAME_SIZE = 64 };

/* Creates `directory` and those above it, and checks that it can be written. */
int output_folder_prepare(const char *directory);

/* How to find the incomplete report that a process's keeper may have stored. It starts zeroed, and
 * is set beforehand, in case the keeper is killed. */
struct saved_report {
    char keeper_id[REPORT_ID_SIZE];
    long number;                    /* in the file's name */
    struct timespec claimed;        /* the date of the folder that the process found or made */
    char earlier[OUTPUT_NAME_SIZE]; /* where it has moved the one before, if anywhere */

    /* The storing that is under way, for whoever comes after a process that has died in it. */
    struct storing {
        ino_t directory;
        char hidden[OUTPUT_NAME_SIZE]; /* the file, or its folder; empty if there is no storing */
        long number;                   /* in the file's name there */
        bool is_final;                 /* it is the report at exit, and is whole */
    } storing;
};

/* Moves another run's folder aside as this one begins, and leaves an empty one. However this run
 * ends, nobody then takes the other's reports for its own. `start_ns` is 0 unless this is the one
 * process that the run began with. */
void output_folder_claim(const char *path, const struct run *run, int64_t start_ns,
                         struct saved_report *saved);

/* Undoes that if the folder is still empty. For a process that has told the user of its failure. */
void output_folder_give_back(const char *path, const struct saved_report *saved);

/* Puts the report in the folder under `directory`, in place of the saved one, and gives the file's
 * path. The saved one stays if this fails. */
int output_folder_store(const char *directory, const struct report *report,
                        struct saved_report *saved, char path[PATH_MAX]);

#endif
