#include "papillon/results/rank_files.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

static const char prefix[] = "rank_";
enum { MOST_DIGITS = 15, RANDOM_CHARACTERS = 6 };

static bool may_be_left_off(const char *extension)
{
    return strcmp(extension, ".json") == 0;
}

/* With an `extension` of NULL, anything may follow the number. */
long long rank_files_rank_of(const char *path, const char *extension)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return -1;
    const char *number = name + strlen(prefix);
    size_t digits = strspn(number, "0123456789");
    bool ends_well = !extension || strcasecmp(number + digits, extension) == 0 ||
                     (!number[digits] && may_be_left_off(extension));
    return digits && digits <= MOST_DIGITS && ends_well ? strtoll(number, NULL, 10) : -1;
}

static int is_candidate(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return strncmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
           !(dot && strcmp(dot, RANK_FILES_BACKUP) == 0);
}

static bool has_random_name(const char *name)
{
    const char *rest = name + strlen(prefix);
    return strlen(rest) == RANDOM_CHARACTERS && !strchr(rest, '.') &&
           strspn(rest, "0123456789") < RANDOM_CHARACTERS;
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    if (has_random_name((*a)->d_name) != has_random_name((*b)->d_name))
        return has_random_name((*a)->d_name) ? 1 : -1;
    long long first = rank_files_rank_of((*a)->d_name, NULL),
              second = rank_files_rank_of((*b)->d_name, NULL);
    return first != second ? (first > second) - (first < second) : alphasort(a, b);
}

static char *path_in(const char *folder, const char *name)
{
    return tool_print("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

static void add(struct rank_files *files, const char *path, const char *extension,
                struct problems *problems)
{
    long long rank = rank_files_rank_of(path, extension);
    if (may_be_left_off(extension) && has_random_name(strrchr(path, '/') + 1)) {
        rank = files->count ? files->items[files->count - 1].rank + 1 : 0;
        rank = rank > RANK_FILES_PAST_RANKS ? rank : RANK_FILES_PAST_RANKS;
    }
    if (rank < 0)
        problems_add(problems, "%s is left out: its name is not rank_N%s", path, extension);
    else if (files->count && files->items[files->count - 1].rank == rank)
        problems_add(problems, "%s is left out: rank %lld has another file", path, rank);
    else
        *ARRAY_ADD(files->items, files->count) = (struct rank_file){rank, tool_print("%s", path)};
}

static bool list(struct rank_files *files, const char *folder, const char *extension,
                 struct problems *problems)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_candidate, compare_entries);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        char *path = path_in(folder, entries[i]->d_name);
        add(files, path, extension, problems);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

char *rank_files_list(struct rank_files *files, const char *folder, const char *extension,
                      struct problems *problems)
{
    if (!list(files, folder, extension, problems))
        return tool_print("%s", strerror(errno));
    if (files->count)
        return NULL;
    char *inner = path_in(folder, "papi_hl_output"), *failure = NULL;
    if (!list(files, inner, extension, problems) && errno != ENOENT)
        failure = tool_print("%s: %s", inner, strerror(errno));
    else if (!files->count)
        failure =
            tool_print("there is no file rank_N%s in it, or in a papi_hl_output there", extension);
    free(inner);
    return failure;
}

struct rank_set rank_files_missing(const struct rank_files *files, long long job_size)
{
    long long next = 0;
    struct rank_set missing = {0};
    for (size_t i = 0; i < files->count && files->items[i].rank < job_size; i++) {
        rank_set_add(&missing, next, files->items[i].rank - 1);
        next = files->items[i].rank + 1;
    }
    rank_set_add(&missing, next, job_size - 1);
    return missing;
}

void rank_files_free(struct rank_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
}
