#include "papillon/results/job.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "papillon/results/rank_files.h"
#include "papillon/support/terminal.h"
#include "util/run.h"

/* What tells whether two files belong together. */
struct identity {
    enum result_kind kind;
    const char *run;
    long long job_size;
    const char *event, *unit; /* of a recording */
    long long period;
    bool states_rank;
};

struct loader {
    struct job *job;
    enum result_reading reading;
    job_merger *merge;
    void *context;
    struct rank_files files;
    struct identity first; /* once a rank has been merged */
    long long expected_ranks;
};

static const char *extension_for(enum result_reading reading)
{
    return reading == READ_RECORDING ? "." RECORDING_EXTENSION : ".json";
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct identity identity_of(const struct result *result)
{
    const struct run_info *run = result_run(result);
    const struct recording_head *sampled = &result->recording.head;
    return (struct identity){.kind = result->kind,
                             .run = run->id,
                             .job_size = run->job_size,
                             .event = sampled->event,
                             .unit = sampled->unit,
                             .period = sampled->period,
                             .states_rank = run->rank != RUN_UNSTATED};
}

/* A recording's name never has a process id in the place of a rank. */
static bool is_named_by_rank(const struct identity *file)
{
    return file->states_rank || file->kind == RESULT_RECORDING;
}

/* Without a launcher, a file has a process id or, from PAPI, a random number. PAPI's files do not
 * tell which, so numbers that fill half of the range from 0 are taken for ranks. */
static long long count_expected_ranks(const struct identity *first, const struct rank_files *files)
{
    if (first->job_size != RUN_UNSTATED)
        return first->job_size;
    size_t count = files->count;
    while (count && files->items[count - 1].rank >= RANK_FILES_PAST_RANKS)
        count--;
    long long span = count ? files->items[count - 1].rank + 1 : 0;
    bool look_like_ranks = !*first->run && span <= 2 * (long long)count;
    return is_named_by_rank(first) || look_like_ranks ? span : 0;
}

/* Where the launcher does not name the job, ranks on different nodes have different ids. */
static bool may_be_one_run(const struct identity *a, const struct identity *b)
{
    return a->kind == b->kind && a->job_size == b->job_size &&
           (a->run == b->run || (run_is_by_parent(a->run) && run_is_by_parent(b->run)));
}

static bool may_be_gathered_by_hand(const struct identity *first, const struct identity *other)
{
    bool is_leftover = other->kind == RESULT_RECORDING && other->states_rank;
    return first->kind == other->kind && first->job_size == RUN_UNSTATED && !is_leftover;
}

static bool belongs(struct loader *loader, const struct identity *other, long long rank)
{
    struct job *job = loader->job;
    const struct identity *first = &loader->first;
    bool is_sampled_alike = other->event == first->event && other->unit == first->unit &&
                            other->period == first->period;
    if (is_sampled_alike && may_be_one_run(first, other))
        return true;
    bool is_kept = is_sampled_alike && may_be_gathered_by_hand(first, other);
    problems_add_for_rank(&job->problems, rank, "%s than rank %lld, %s",
                          is_sampled_alike ? "from another run" : "of another event or period",
                          job->ranks[0], is_kept ? "but merged with it" : "and left out");
    job->lacks_ranks |= !is_kept && rank < loader->expected_ranks;
    return is_kept;
}

/* Returns NULL, or a new string with the cause of failure. So do the next three. */
static char *add_member(struct loader *loader, struct job_member *member)
{
    struct job *job = loader->job;
    struct identity identity = identity_of(&member->result);
    if (!job->rank_count) {
        loader->first = identity;
        loader->expected_ranks = count_expected_ranks(&identity, &loader->files);
    } else if (!belongs(loader, &identity, member->rank)) {
        return NULL;
    }
    const char *refusal = loader->merge(loader->context, member);
    if (refusal)
        return tool_print("%s", refusal);
    *ARRAY_ADD(job->ranks, job->rank_count) = member->rank;
    return NULL;
}

/* `rank` is negative if the name does not tell it. */
static char *add_file(struct loader *loader, const char *path, long long rank)
{
    struct job_member member = {.path = path, .rank = rank};
    char *failure = result_read(&member.result, path, loader->reading);
    long long stated = result_run(&member.result)->rank;
    if (rank < 0)
        member.rank = stated == RUN_UNSTATED ? 0 : stated;
    if (!failure)
        failure = add_member(loader, &member);
    result_free(&member.result);
    return failure;
}

/* A pipe among the files would block. */
static char *add_listed_file(struct loader *loader, const struct rank_file *file)
{
    struct stat status;
    return stat(file->path, &status) == 0 && !S_ISREG(status.st_mode)
               ? tool_print("it is not a regular file")
               : add_file(loader, file->path, file->rank);
}

/* NFS tells so of a file that another machine has removed. */
static bool has_vanished(const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 && (errno == ENOENT || errno == ESTALE);
}

static char *add_folder(struct loader *loader)
{
    struct job *job = loader->job;
    const struct rank_files *files = &loader->files;
    char *failure =
        rank_files_list(&loader->files, job->path, extension_for(loader->reading), &job->problems);
    for (size_t i = 0; i < files->count; i++) {
        terminal_progress("Reading ranks", i, files->count);
        char *cause = add_listed_file(loader, &files->items[i]);
        if (cause && has_vanished(files->items[i].path)) {
            free(cause);
            free(failure);
            return tool_print("%s has vanished, or is a link to a file that has",
                              files->items[i].path);
        }
        if (cause) {
            problems_add_for_rank(&job->problems, files->items[i].rank, "cannot read %s: %s",
                                  files->items[i].path, cause);
            job->lacks_ranks = true;
        }
        free(cause);
    }
    struct rank_set missing = rank_files_missing(files, loader->expected_ranks);
    if (missing.count) {
        problems_add(&job->problems, "missing, with no file")->ranks = missing;
        job->lacks_ranks = true;
    }
    job->names_ranks = job->rank_count > 1 || job->lacks_ranks || is_named_by_rank(&loader->first);
    return failure || job->rank_count ? failure : tool_print("none of its files can be read");
}

static void tell_failure(const struct job *job, const char *cause)
{
    struct strings lines = problems_lines(&job->problems, job->names_ranks);
    problems_print(lines, tool_name());
    free(lines.items);
    terminal_print(stderr, STYLE_PLAIN, "%s: cannot read %s: %s\n", tool_name(), job->path, cause);
}

bool job_load(struct job *job, enum result_reading reading, job_merger *merge, void *context)
{
    struct loader loader = {.job = job, .reading = reading, .merge = merge, .context = context};
    job->is_folder = is_folder(job->path);
    char *failure =
        job->is_folder
            ? add_folder(&loader)
            : add_file(&loader, job->path, rank_files_rank_of(job->path, extension_for(reading)));
    terminal_end_progress();
    rank_files_free(&loader.files);
    if (!failure)
        return true;
    tell_failure(job, failure);
    free(failure);
    return false;
}

void job_free(struct job *job)
{
    free(job->ranks);
    problems_free(&job->problems);
}

bool job_is_of_recordings(const char *path)
{
    const char *extension = extension_for(READ_RECORDING), *dot = strrchr(path, '.');
    if (!is_folder(path))
        return (dot && strcmp(dot, extension) == 0) || recording_is_at(path);
    struct rank_files files = {0};
    struct problems unheard = {0};
    free(rank_files_list(&files, path, extension, &unheard));
    bool has_any = files.count > 0;
    problems_free(&unheard);
    rank_files_free(&files);
    return has_any;
}
