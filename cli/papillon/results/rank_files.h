/* Finds the ranks' files in a directory. Their names are rank_N and an extension, such as ".json".
 */
#ifndef RESULTS_RANK_FILES_H
#define RESULTS_RANK_FILES_H

#include "papillon/results/problems.h"

/* Ends the name of a file that a newer one has replaced. A listing passes over it. */
#define RANK_FILES_BACKUP ".old"

/* From here on are the numbers of a rank's forked children, and of PAPI 6.0's files that have six
 * random characters for a number. That version gives none of its files an extension. */
enum { RANK_FILES_PAST_RANKS = 1000000 };

/* Starts zeroed. */
struct rank_files {
    struct rank_file {
        long long rank;
        char *path;
    } * items; /* by ascending rank, one for each */
    size_t count;
};

/* The N of a path that ends in such a name; otherwise -1. */
long long rank_files_rank_of(const char *path, const char *extension);

/* Lists `folder`, or else the papi_hl_output in it. Returns NULL, or a new string with the cause.
 */
char *rank_files_list(struct rank_files *files, const char *folder, const char *extension,
                      struct problems *problems);

/* A new set of those ranks of a job of that size that have no file. */
struct rank_set rank_files_missing(const struct rank_files *files, long long job_size);

void rank_files_free(struct rank_files *files);

#endif
