#include "regions/run.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/settings.h"
#include "util/clock.h"
#include "util/text.h"

/* The first whose rank is set started the process. Its `job` variables are the same for all ranks.
 * Slurm's are not, under mpirun, which may use it for some nodes only. */
static const struct launcher {
    enum setting rank, size;
    size_t job_count;
    enum setting job[3];
} launchers[] = {
    {SETTING_OPEN_MPI_RANK, SETTING_OPEN_MPI_SIZE, 2, {SETTING_PMIX_JOB, SETTING_OPEN_MPI_KEY}},
    {SETTING_ALPS_RANK, SETTING_PMI_SIZE, 2, {SETTING_ALPS_JOB, SETTING_PALS_JOB}},
    {SETTING_PMI_RANK, SETTING_PMI_SIZE, 3, {SETTING_PMI_JOB, SETTING_PMIX_JOB, SETTING_PALS_JOB}},
    {SETTING_PMIX_RANK, SETTING_SLURM_SIZE, 1, {SETTING_PMIX_JOB}},
    {SETTING_SLURM_RANK, SETTING_SLURM_SIZE, 2, {SETTING_SLURM_JOB, SETTING_SLURM_STEP}},
};

/* The process that loaded the library. Those forked from it inherit this, even before any region.
 */
static struct {
    pid_t pid, parent;
    int rank;
    int64_t ns;
    struct timespec time;
} origin;

static int parse_rank(const char *typed)
{
    struct text text = text_trim(text_of(typed ? typed : ""));
    int rank = text.length ? 0 : NO_RANK;
    for (size_t i = 0; i < text.length; i++) {
        if (text.start[i] < '0' || text.start[i] > '9' || rank >= INT_MAX / 10)
            return NO_RANK;
        rank = 10 * rank + (text.start[i] - '0');
    }
    return rank;
}

static const struct launcher *find_launcher(int *rank)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if ((*rank = parse_rank(settings_text(launchers[i].rank))) != NO_RANK)
            return &launchers[i];
    return NULL;
}

__attribute__((constructor(101))) static void note_origin(void)
{
    origin.pid = getpid();
    origin.parent = getppid();
    origin.ns = clock_ns(CLOCK_REALTIME);
    clock_gettime(CLOCK_REALTIME_COARSE, &origin.time);
    find_launcher(&origin.rank);
}

static bool name_by_job(const struct launcher *launcher, char id[RUN_ID_SIZE])
{
    bool is_named = false;
    unsigned long long hash = 0;
    for (size_t i = 0; i < launcher->job_count; i++) {
        const char *value = settings_text(launcher->job[i]);
        is_named |= value != NULL;
        hash = hash * UINT_MAX + text_hash(text_of(value ? value : ""));
    }
    snprintf(id, RUN_ID_SIZE, "job-%016llx", hash);
    return is_named;
}

static void name_by_parent(pid_t parent, char id[RUN_ID_SIZE])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    snprintf(id, RUN_ID_SIZE, RUN_BY_PARENT "-%08x%08x", text_hash(text_of(host)),
             (unsigned)parent);
}

void run_identify(struct run *run)
{
    const struct launcher *launcher = find_launcher(&run->rank);
    run->borrows_rank = launcher && getpid() != origin.pid && run->rank == origin.rank;
    int size = launcher ? parse_rank(settings_text(launcher->size)) : 0;
    run->ranks = size > run->rank ? size : 0;
    run->started = origin.time;
    if (!launcher)
        snprintf(run->id, sizeof run->id, "solo-%016llx",
                 (unsigned long long)origin.ns ^ (unsigned long long)origin.pid << 40);
    else if (!name_by_job(launcher, run->id))
        name_by_parent(origin.parent, run->id);
}

bool run_started_after(const struct run *run, struct timespec time)
{
    return run->started.tv_sec != time.tv_sec ? run->started.tv_sec > time.tv_sec
                                              : run->started.tv_nsec > time.tv_nsec;
}

/* Ranks on other nodes have other parents; but none gets through MPI_Init before all have started.
 */
bool run_includes(const struct run *run, const char *id, struct timespec written)
{
    return strcmp(run->id, id) == 0 ||
           (run_is_by_parent(run->id) && run_is_by_parent(id) && !run_started_after(run, written));
}
