#include "papillon/launch/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <papillon.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/tool.h"
#include "papillon/render/output.h"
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
    struct run run = own_run();
    bool is_batch_script = run.rank == 0 && run.ranks == 0 && getenv("SLURM_JOB_ID") &&
                           !getenv("SLURM_STEP_ID") && !getenv("PMIX_RANK") && !getenv("PMI_RANK");
    return run.rank != NO_RANK && run.ranks != 1 && !is_batch_script;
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

/* An earlier result stays as it is until there is a new one. */
static void check_writable(const char *path)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && S_ISDIR(file.st_mode))
        tool_fail("cannot write %s: %s", path, strerror(EISDIR));
    int descriptor = exists ? -1 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (exists ? access(path, W_OK) != 0 : descriptor < 0)
        tool_fail("cannot write %s: %s", path, strerror(errno));
    if (!exists) {
        close(descriptor);
        if (lstat(path, &file) == 0 && S_ISREG(file.st_mode))
            unlink(path);
    }
}

char *ranks_output_path(const char *path, const char *extension)
{
    struct stat file;
    bool is_stream = output_is_standard(path) ||
                     (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
    if (is_stream)
        return tool_print("%s", path);
    if (ranks_are_several() && mkdir(path, 0777) != 0 &&
        (stat(path, &file) != 0 || !S_ISDIR(file.st_mode)))
        tool_fail("cannot make %s a directory for the ranks' files: %s", path, strerror(errno));
    char *own = ranks_are_several() ? tool_print("%s/rank_%06d.%s", path, own_run().rank, extension)
                                    : tool_print("%s", path);
    check_writable(own);
    return own;
}
