#include "papillon/launch/ranks.h"

#include <errno.h>
#include <limits.h>
#include <papillon.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/tool.h"
#include "papillon/render/output.h"
#include "papillon/support/containers.h"
#include "util/run.h"

static struct run own_run(void)
{
    static struct run_origin origin;
    if (!origin.pid)
        origin = run_origin_here();
    struct run run;
    run_identify(&origin, &run);
    return run;
}

bool ranks_are_several(void)
{
    return own_run().has_other_ranks;
}

struct run_info ranks_describe_run(char **command)
{
    struct run run = own_run();
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct run_info info = {.id = intern(run.id),
                            .host = intern(host),
                            .rank = ranks_are_several() ? run.rank : RUN_UNSTATED,
                            .job_size = run.ranks ? run.ranks : RUN_UNSTATED};
    for (; *command; command++)
        strings_add(&info.command, *command);
    return info;
}

/* The ranks' files as they were at the start, with zeros for one that was absent. */
static struct {
    struct earlier_file {
        const char *path;
        struct stat status;
    } * items;
    size_t count;
} earlier;

static struct stat status_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

char *ranks_output_path(const char *path, const char *extension)
{
    struct stat file;
    if (output_is_stream(path)) {
        output_check(path);
        return tool_print("%s", path);
    }
    if (ranks_are_several() && mkdir(path, 0777) != 0 &&
        (stat(path, &file) != 0 || !S_ISDIR(file.st_mode)))
        tool_fail("cannot make %s a directory for the ranks' files: %s", path, strerror(errno));
    char *own = ranks_are_several() ? tool_print("%s/rank_%06d.%s", path, own_run().rank, extension)
                                    : tool_print("%s", path);
    output_check(own);
    if (ranks_are_several())
        *ARRAY_ADD(earlier.items, earlier.count) = (struct earlier_file){own, status_of(own)};
    return own;
}

static bool has_been_written(const struct earlier_file *file)
{
    struct stat now = status_of(file->path);
    return now.st_size > 0 && (now.st_ino != file->status.st_ino ||
                               now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
                               now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec);
}

const char *ranks_avoid_twin(const char *path)
{
    for (size_t i = 0; i < earlier.count; i++) {
        if (earlier.items[i].path != path || !has_been_written(&earlier.items[i]))
            continue;
        char host[HOST_NAME_MAX + 1] = "";
        gethostname(host, sizeof host - 1);
        const char *beside = intern_print("%s.%s-%d", path, host, getpid());
        tool_complain("another process with rank %d has written %s meanwhile, so this result is in "
                      "%s; give each job a directory of its own",
                      own_run().rank, path, beside);
        return beside;
    }
    return path;
}
