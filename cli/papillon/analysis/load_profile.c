/* Decides which recordings make up a job, and merges them. */
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "papillon/analysis/profile.h"
#include "papillon/analysis/profile_forms.h"
#include "papillon/results/format.h"
#include "papillon/results/measurement.h"
#include "papillon/results/rank_files.h"
#include "papillon/support/terminal.h"

static const char extension[] = "." RECORDING_EXTENSION;

struct job {
    struct profile profile;
    struct recording first; /* the lowest rank that can be read, since every run writes that anew */
    long long first_rank;
};

bool profile_is_at(const char *path)
{
    if (!folder_is_at(path)) {
        const char *dot = strrchr(path, '.');
        return (dot && strcmp(dot, extension) == 0) || recording_is_at(path);
    }
    struct folder folder = {.extension = extension};
    struct problems unheard = {0};
    free(folder_list(&folder, path, &unheard));
    json_decref(problems_finish(&unheard, false));
    folder_free(&folder);
    return folder.count > 0;
}

/* Why it cannot be merged with the first, or NULL. */
static const char *difference(const struct recording *first, const struct recording *other)
{
    if (strcmp(first->event, other->event) != 0 || strcmp(first->unit, other->unit) != 0 ||
        first->period != other->period)
        return "of another event or period";
    bool is_one_run = folder_may_be_one_run(first->run, other->run);
    return is_one_run && first->job_size == other->job_size ? NULL : "from another run";
}

static char *add_recording(struct job *job, const struct recording *recording, long long rank,
                           const char *path)
{
    const char *fault = recording == &job->first ? NULL : difference(&job->first, recording);
    if (fault) {
        problems_add_for_rank(
            &job->profile.problems, rank,
            tool_print("%s than rank %lld, and left out", fault, job->first_rank));
        if (job->first.job_size < 0 || rank < job->first.job_size)
            job->profile.origin.flags |= QUANTITY_INCOMPLETE;
        return NULL;
    }
    return profile_merge(&job->profile, recording, rank, path)
               ? NULL
               : tool_print("its total is too large to add");
}

/* `rank` is -1 if the name does not tell it. Returns the cause of a failure. */
static char *add_file(struct job *job, const char *path, long long rank)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return tool_print("%s", strerror(errno));
    struct recording other, *recording = job->profile.head ? &other : &job->first;
    char *failure = recording_read(recording, file);
    fclose(file);
    if (rank < 0)
        rank = recording->rank < 0 ? 0 : recording->rank;
    if (recording == &job->first)
        job->first_rank = rank;
    if (!failure)
        failure = add_recording(job, recording, rank, path);
    if (recording == &other || failure)
        recording_free(recording);
    return failure;
}

static void tell_missing(struct job *job, const struct folder *folder)
{
    long long size =
        job->first.job_size >= 0 ? job->first.job_size : folder->files[folder->count - 1].rank;
    if (folder_tell_missing(folder, size, &job->profile.problems))
        job->profile.origin.flags |= QUANTITY_INCOMPLETE;
}

static char *add_folder(struct job *job, const char *path)
{
    struct folder folder = {.extension = extension};
    char *failure = folder_list(&folder, path, &job->profile.problems);
    job->profile.names_ranks = true;
    for (const struct rank_file *file = folder.files; file && file < folder.files + folder.count;
         file++) {
        struct stat status;
        terminal_progress("Reading ranks", (size_t)(file - folder.files), folder.count);
        bool is_odd = stat(file->path, &status) == 0 && !S_ISREG(status.st_mode);
        char *cause =
            is_odd ? tool_print("it is not a regular file") : add_file(job, file->path, file->rank);
        if (cause) {
            job->profile.origin.flags |= QUANTITY_INCOMPLETE;
            problems_add_for_rank(&job->profile.problems, file->rank,
                                  tool_print("cannot read %s: %s", file->path, cause));
        }
        free(cause);
    }
    if (folder.files && job->profile.head)
        tell_missing(job, &folder);
    folder_free(&folder);
    return failure || job->profile.head ? failure : tool_print("none of its files can be read");
}

json_t *profile_load(const char *path, const char *command)
{
    struct job job = {0};
    bool is_job = folder_is_at(path);
    char *failure = is_job ? add_folder(&job, path) : add_file(&job, path, -1);
    char *copy = tool_print("%s", path);
    terminal_end_progress();
    json_t *report = failure ? NULL : profile_document(&job.profile, is_job ? path : dirname(copy));
    if (failure) {
        json_t *complaints =
            json_pack("{so}", "problems", problems_finish(&job.profile.problems, is_job));
        problems_print(complaints, command);
        json_decref(complaints);
        terminal_print(stderr, STYLE_PLAIN, "%s: cannot read %s: %s\n", command, path, failure);
    } else {
        recording_free(&job.first);
    }
    profile_free(&job.profile);
    free(copy);
    free(failure);
    return report;
}
