/* Decides which files make up a job, and merges them. */
#include <string.h>
#include <sys/stat.h>

#include "papillon/analysis/region_summary.h"
#include "papillon/analysis/regions.h"
#include "papillon/results/rank_files.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"

/* A rank's forked children are numbered from here. */
enum { FIRST_CHILD = 1000000 };

struct job {
    struct merge merge;
    /* From the lowest rank that can be read, since every run writes that anew. */
    char *run;
    bool is_stat, states_ranks;
    long long first_rank, size;

    long long exit_status;
    json_t *files; /* NULL unless every call is kept */
};

static void adopt(struct job *job, const struct result *result, long long rank)
{
    job->first_rank = rank;
    job->run = tool_print("%s", result->run);
    job->is_stat = result->is_stat;
    job->states_ranks = result->rank != RESULT_UNSTATED;
    job->size = result->job_size;
}

/* Files of several runs with no launcher's size in them were put together by hand. */
static bool belongs(struct job *job, const struct result *result, long long rank)
{
    struct problems *problems = &job->merge.problems;
    bool is_same_kind = result->is_stat == job->is_stat;
    if (is_same_kind && folder_may_be_one_run(result->run, job->run) &&
        result->job_size == job->size)
        return true;
    bool is_kept = is_same_kind && job->size == RESULT_UNSTATED;
    problems_add_for_rank(problems, rank,
                          tool_print("from another run than rank %lld, %s", job->first_rank,
                                     is_kept ? "but merged with it" : "and left out"));
    job->merge.lacks_ranks |= !is_kept && rank < job->size;
    return is_kept;
}

/* `rank` is RESULT_UNSTATED if the name does not tell it. Returns the cause of a failure. */
static char *add_file(struct job *job, const char *path, long long rank)
{
    struct result result;
    char *failure = result_read(&result, path, job->files);
    if (rank == RESULT_UNSTATED)
        rank = result.rank > 0 ? result.rank : 0;
    if (!failure && !job->run)
        adopt(job, &result, rank);
    if (!failure && belongs(job, &result, rank)) {
        merge_add(&job->merge, &result, rank);
        if (!job->exit_status)
            job->exit_status = result.exit_status;
        if (job->files)
            json_array_append_new(job->files,
                                  json_pack("{sI so sO* sO}", "rank", (json_int_t)rank, "file",
                                            output_text(path), "event_definitions",
                                            json_object_get(result.head, "event_definitions"),
                                            "threads", result.every_call));
    }
    result_free(&result);
    return failure;
}

/* Without a launcher, a file has a process id or, from PAPI, a random number. PAPI's files do not
 * tell which, so numbers that fill half of the range from 0 are taken for ranks. */
static long long expected_ranks(const struct job *job, const struct folder *folder)
{
    if (job->size != RESULT_UNSTATED)
        return job->size;
    size_t count = folder->count;
    while (count && folder->files[count - 1].rank >= FIRST_CHILD)
        count--;
    long long span = count ? folder->files[count - 1].rank + 1 : 0;
    bool look_like_ranks = !*job->run && span <= 2 * (long long)count;
    return job->states_ranks || look_like_ranks ? span : 0;
}

static char *add_folder(struct job *job, const char *path)
{
    struct folder folder = {0};
    char *failure = folder_list(&folder, path, &job->merge.problems);
    for (size_t i = 0; i < folder.count; i++) {
        const struct rank_file *file = &folder.files[i];
        terminal_progress("Reading ranks", i, folder.count);
        struct stat status;
        char *cause = stat(file->path, &status) == 0 && !S_ISREG(status.st_mode)
                          ? tool_print("it is not a regular file")
                          : add_file(job, file->path, file->rank);
        if (!cause)
            continue;
        problems_add_for_rank(&job->merge.problems, file->rank,
                              tool_print("cannot read %s: %s", file->path, cause));
        job->merge.lacks_ranks = true;
        free(cause);
    }
    terminal_end_progress();
    if (job->run)
        job->merge.lacks_ranks |=
            folder_tell_missing(&folder, expected_ranks(job, &folder), &job->merge.problems);
    else if (!failure)
        failure = tool_print("none of its files can be read");
    folder_free(&folder);
    return failure;
}

static json_t *make_report(struct job *job, const char *path, unsigned parts)
{
    json_t *ranks = json_array();
    for (size_t i = 0; i < job->merge.rank_count; i++)
        json_array_append_new(ranks, json_integer(job->merge.ranks[i]));
    merge_tell_differences(&job->merge);
    json_t *report = json_pack(
        "{ss si ss ss so so so* s[] so sO*}", "format", "papillon-report", "format_version", 1,
        "kind", "regions", "source", job->is_stat ? "stat" : "regions", "title", output_text(path),
        "ranks", ranks, "exit_status",
        job->is_stat || job->exit_status ? json_integer(job->exit_status) : NULL, "problems",
        "regions", document_regions(&job->merge, parts & REGIONS_METRICS), "files", job->files);
    if (!report)
        tool_fail("out of memory");
    return report;
}

json_t *regions_load(const char *path, unsigned parts, const char *command)
{
    struct job job = {.merge.keeps_by_rank = parts & REGIONS_BY_RANK,
                      .files = parts & REGIONS_EVERY_CALL ? json_array() : NULL};
    bool is_folder = folder_is_at(path);
    char *failure = is_folder ? add_folder(&job, path) : add_file(&job, path, folder_rank_of(path));
    json_t *report = failure ? json_object() : make_report(&job, path, parts);
    bool has_ranks =
        is_folder && (job.merge.rank_count > 1 || job.merge.lacks_ranks || job.states_ranks);
    json_object_set_new(report, "problems", problems_finish(&job.merge.problems, has_ranks));
    if (failure) {
        problems_print(report, command);
        terminal_print(stderr, STYLE_PLAIN, "%s: cannot read %s: %s\n", command, path, failure);
        json_decref(report);
        report = NULL;
    }
    merge_free(&job.merge);
    json_decref(job.files);
    free(job.run);
    free(failure);
    return report;
}
