/* Finds the ranks' files in a directory. */
#ifndef RESULTS_RANK_FILES_H
#define RESULTS_RANK_FILES_H

#include "papillon/results/problems.h"

struct rank_file {
    long long rank;
    char *path;
};

/* Starts zeroed, but for any extension. */
struct folder {
    struct rank_file *files; /* by ascending rank, one for each */
    size_t count;
    const char *extension; /* of the files, if it is not .json */
};

/* The N of a path that ends in rank_N.json; otherwise -1. */
long long folder_rank_of(const char *path);

/* Lists `path`, or else the papi_hl_output in it. Returns NULL, or a new string with the cause. */
char *folder_list(struct folder *folder, const char *path, struct problems *problems);

/* Whether a job of that size has ranks with no file. It adds a problem that names them. */
bool folder_tell_missing(const struct folder *folder, long long size, struct problems *problems);

void folder_free(struct folder *folder);

bool folder_is_at(const char *path);

/* Of two files' run ids. Where the launcher does not name the job, ranks on different nodes have
 * different ones. */
bool folder_may_be_one_run(const char *a, const char *b);

#endif
