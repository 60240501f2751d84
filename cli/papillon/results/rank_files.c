#include "papillon/results/rank_files.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "papillon/support/containers.h"
#include "util/run.h"

static const char prefix[] = "rank_";
enum { MOST_DIGITS = 15 };

/* -1 unless the name is rank_N and the extension, if one is given. */
static long long rank_of(const char *path, const char *extension)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return -1;
    const char *number = name + strlen(prefix);
    size_t digits = strspn(number, "0123456789");
    bool ends_well = !extension || strcasecmp(number + digits, extension) == 0;
    return digits && digits <= MOST_DIGITS && ends_well ? strtoll(number, NULL, 10) : -1;
}

long long folder_rank_of(const char *path)
{
    return rank_of(path, ".json");
}

static int is_candidate(const struct dirent *entry)
{
    return strncmp(entry->d_name, prefix, strlen(prefix)) == 0;
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    long long first = rank_of((*a)->d_name, NULL), second = rank_of((*b)->d_name, NULL);
    return first != second ? (first > second) - (first < second) : alphasort(a, b);
}

static bool list(struct folder *folder, const char *path, struct problems *problems)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_candidate, compare_entries);
    if (count < 0)
        return false;
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    const char *extension = folder->extension ? folder->extension : ".json";
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        long long rank = rank_of(name, extension);
        if (rank < 0)
            problems_add(problems, tool_print("%s%s%s is left out: its name is not rank_N%s", path,
                                              slash, name, extension));
        else if (folder->count && folder->files[folder->count - 1].rank == rank)
            problems_add(problems, tool_print("%s%s%s is left out: rank %lld has another file",
                                              path, slash, name, rank));
        else
            *ARRAY_ADD(folder->files, folder->count) =
                (struct rank_file){rank, tool_print("%s%s%s", path, slash, name)};
        free(entries[i]);
    }
    free(entries);
    return true;
}

char *folder_list(struct folder *folder, const char *path, struct problems *problems)
{
    if (!list(folder, path, problems))
        return tool_print("%s", strerror(errno));
    if (folder->count)
        return NULL;
    char *inner = tool_print("%s%spapi_hl_output", path, path[strlen(path) - 1] == '/' ? "" : "/");
    char *failure = NULL;
    if (!list(folder, inner, problems) && errno != ENOENT)
        failure = tool_print("%s: %s", inner, strerror(errno));
    else if (!folder->count)
        failure = tool_print("there is no file rank_N.json in it, or in a papi_hl_output there");
    free(inner);
    return failure;
}

bool folder_tell_missing(const struct folder *folder, long long size, struct problems *problems)
{
    long long next = 0;
    struct ranks missing = {0};
    for (size_t i = 0; i < folder->count && folder->files[i].rank < size; i++) {
        ranks_add(&missing, next, folder->files[i].rank - 1);
        next = folder->files[i].rank + 1;
    }
    ranks_add(&missing, next, size - 1);
    if (missing.count)
        problems_add(problems, tool_print("missing, with no file"))->ranks = missing;
    return missing.count > 0;
}

void folder_free(struct folder *folder)
{
    for (size_t i = 0; i < folder->count; i++)
        free(folder->files[i].path);
    free(folder->files);
}

bool folder_is_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool folder_may_be_one_run(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || (run_is_by_parent(a) && run_is_by_parent(b));
}
