#include "util/run.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

/* Environment variables. The first launcher whose rank is set started the process. Its `job`
 * variables are the same for all ranks. Slurm's are not, under mpirun, which may use it for some
 * nodes only. */
static const struct launcher {
    const char *rank, *size;
    const char *job[4]; /* ends with NULL */
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"ALPS_APP_PE", "PMI_SIZE", {"ALPS_APP_ID", "PALS_APID"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "PMIX_NAMESPACE", "PALS_APID"}},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

/* Starts the id of ranks whose launcher does not name their job. */
#define BY_PARENT "parent"

/* Empty if it is unset. */
static struct text variable(const char *name)
{
    const char *value = secure_getenv(name);
    return text_of(value ? value : "");
}

static int parse_rank(struct text typed)
{
    struct text text = text_trim(typed);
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
        if ((*rank = parse_rank(variable(launchers[i].rank))) != NO_RANK)
            return &launchers[i];
    return NULL;
}

struct run_origin run_origin_here(void)
{
    struct run_origin origin = {
        .pid = getpid(), .parent = getppid(), .ns = clock_ns(CLOCK_REALTIME)};
    clock_gettime(CLOCK_REALTIME_COARSE, &origin.time);
    find_launcher(&origin.rank);
    return origin;
}

static bool name_by_job(const struct launcher *launcher, char id[RUN_ID_SIZE])
{
    bool is_named = false;
    unsigned long long hash = 0;
    for (const char *const *name = launcher->job; *name; name++) {
        struct text value = variable(*name);
        is_named |= value.length != 0;
        hash = hash * UINT_MAX + text_hash(value);
    }
    snprintf(id, RUN_ID_SIZE, "job-%016llx", hash);
    return is_named;
}

static void name_by_parent(pid_t parent, char id[RUN_ID_SIZE])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    snprintf(id, RUN_ID_SIZE, BY_PARENT "-%08x%08x", text_hash(text_of(host)), (unsigned)parent);
}

void run_identify(const struct run_origin *origin, struct run *run)
{
    const struct launcher *launcher = find_launcher(&run->rank);
    run->borrows_rank = launcher && getpid() != origin->pid && run->rank == origin->rank;
    int size = launcher ? parse_rank(variable(launcher->size)) : 0;
    run->ranks = size > run->rank ? size : 0;
    run->started = origin->time;
    if (!launcher)
        snprintf(run->id, sizeof run->id, "solo-%016llx",
                 (unsigned long long)origin->ns ^ (unsigned long long)origin->pid << 40);
    else if (!name_by_job(launcher, run->id))
        name_by_parent(origin->parent, run->id);
}

bool run_is_by_parent(const char *id)
{
    return strncmp(id, BY_PARENT, strlen(BY_PARENT)) == 0;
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
