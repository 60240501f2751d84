/* The loader of a job: one file, or a directory with a file for each rank. It decides which files
 * belong together, and reads them one at a time. Its rules serve every kind of result:
 *
 * - A file's rank is the N of its name, rank_N. A lone file with another name has the one that it
 *   states, or else 0.
 * - The lowest rank that can be read sets the kind, the run and the job's size, since every run
 *   writes that file anew.
 * - A file of another kind, or a recording of another event or period, is left out.
 * - A file from another run is left out if a launcher told the job's size. If none did, the
 *   directory may have been put together by hand, and the file is merged, with a warning. But a
 *   recording that states its rank is left out: an earlier job in the same directory left it.
 * - The job lacks ranks if a file cannot be read, or one of its ranks is missing or left out.
 * - If a file that was listed is gone, the directory is changing, and nothing of it is used. */
#ifndef RESULTS_JOB_H
#define RESULTS_JOB_H

#include "papillon/results/result.h"

/* Starts with only its path. */
struct job {
    const char *path;
    bool is_folder;
    long long *ranks; /* that have been merged, in ascending order */
    size_t rank_count;
    bool lacks_ranks;
    bool names_ranks; /* its files' numbers mean something to the user, as a process id does not */
    struct problems problems;
};

struct job_member {
    const char *path;
    long long rank;
    struct result result; /* a merger may take parts of it, and zero them */
};

/* Returns NULL, or why the member cannot be added to those before. */
typedef const char *job_merger(void *context, struct job_member *member);

/* Gives each member to `merge`. If there is none, or one has vanished, it tells why on stderr, and
 * returns false. */
bool job_load(struct job *job, enum result_reading reading, job_merger *merge, void *context);

void job_free(struct job *job);

/* Whether it is a recording, is named like one, or is a directory of ranks' recordings. */
bool job_is_of_recordings(const char *path);

#endif
