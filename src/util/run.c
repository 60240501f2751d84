#include "util/run.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

/* What a launcher puts in the environment. Each field is a list of variables, with blanks between.
 *
 * A launcher that runs inside another inherits that one's variables, which then describe its
 * daemons and not its ranks. So the rows go from those that are usually inside to those that are
 * outside, and everything is taken from one row. */
struct launcher {
    const char *rank, *size;
    const char *local_size; /* the first that is set holds */
    const char *job;        /* the same for all ranks, on every node */
    const char *signs;      /* all must hold: NAME is set, !NAME is not, NAME=START starts so */
    const char *nodes;      /* how many the job has, where there is no local size */
};

#define FLUX(signs)                                                                                \
    {                                                                                              \
        "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "", "FLUX_JOB_ID FLUX_JOB_ID_PATH", signs,              \
            "FLUX_JOB_NNODES"                                                                      \
    }
#define SLURM_LOCAL_SIZE "SLURM_STEP_TASKS_PER_NODE"

static const struct launcher launchers[] = {
    /* torchrun, and DeepSpeed */
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE",
     "TORCHELASTIC_RUN_ID TORCHELASTIC_RESTART_COUNT MASTER_ADDR MASTER_PORT",
     "TORCHELASTIC_RUN_ID", ""},
    {"RANK", "WORLD_SIZE", "LOCAL_SIZE", "MASTER_ADDR MASTER_PORT", "CROSS_RANK", ""},
    /* Flux clears the PMIx variables of an Open MPI that started it, and leaves the rest. */
    FLUX("PMI_FD !PMIX_RANK !MPI_LOCALNRANKS"),
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "PMIX_NAMESPACE OMPI_MCA_orte_precondition_transports", "", ""},
    /* Hydra, of MPICH, Intel MPI and MVAPICH; the first is with -pmi-port. */
    {"PMI_ID", "MV2_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "I_MPI_HYDRA_UUID",
     "PMI_PORT MPI_LOCALNRANKS", ""},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "I_MPI_HYDRA_UUID", "MPI_LOCALNRANKS", ""},
    /* MVAPICH's mpirun_rsh, in versions 3, 2 and 1 */
    {"MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE", "MVP_COMM_WORLD_LOCAL_SIZE", "MPIRUN_ID", "",
     ""},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPIRUN_ID", "",
     ""},
    {"MPIRUN_RANK", "MPIRUN_NPROCS", "", "MPIRUN_ID", "", ""},
    FLUX(""),
    /* jsrun, PALS and ALPS */
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE",
     "PMIX_NAMESPACE LSB_JOBID", "", ""},
    {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE PMI_LOCAL_SIZE " SLURM_LOCAL_SIZE, "PALS_APID", "",
     ""},
    {"ALPS_APP_PE", "PMI_SIZE", "PALS_LOCAL_SIZE PMI_LOCAL_SIZE", "ALPS_APP_ID PALS_APID", "", ""},
    /* Any other server of PMI or PMIx, such as Slurm's */
    {"PMI_RANK", "PMI_SIZE", "PMI_LOCAL_SIZE PALS_LOCAL_SIZE " SLURM_LOCAL_SIZE,
     "PMI_JOBID PMIX_NAMESPACE PALS_APID", "", ""},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", SLURM_LOCAL_SIZE, "PMIX_NAMESPACE",
     "PMIX_NAMESPACE=slurm !FLUX_TASK_RANK", ""},
    {"PMIX_RANK", "", "", "PMIX_NAMESPACE", "", ""},
    /* Flux places its jobs without regard to the tasks that run it. */
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", SLURM_LOCAL_SIZE, "SLURM_JOB_ID SLURM_STEP_ID",
     "!FLUX_TASK_RANK", ""},
    /* Whatever else starts PyTorch's workers */
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR MASTER_PORT", "WORLD_SIZE", ""},
};

/* This process, as one launcher sees it. */
struct position {
    const struct launcher *launcher; /* NULL if there is none */
    int rank;
    int size; /* 0 if it is not told */
    bool is_alone;
};

/* Starts the id of ranks whose launcher does not name their job. */
#define BY_PARENT "parent"

enum { NAME_SIZE = 64 };

/* Empty if it is unset. */
static struct text variable(struct text name)
{
    char terminated[NAME_SIZE];
    snprintf(terminated, sizeof terminated, "%.*s", TEXT_ARGUMENT(name));
    const char *value = secure_getenv(terminated);
    return text_trim(text_of(value ? value : ""));
}

static int parse_number(struct text text)
{
    int rank = text.length ? 0 : NO_RANK;
    for (size_t i = 0; i < text.length; i++) {
        if (text.start[i] < '0' || text.start[i] > '9' || rank >= INT_MAX / 10)
            return NO_RANK;
        rank = 10 * rank + (text.start[i] - '0');
    }
    return rank;
}

static int number_in(const char *name)
{
    return parse_number(variable(text_of(name)));
}

static bool signs_hold(const char *signs)
{
    for (struct text rest = text_of(signs); rest.length;) {
        struct text start = text_split(&rest, ' ');
        bool is_wanted = !text_skip_prefix(&start, "!");
        struct text value = variable(text_split(&start, '='));
        bool holds = value.length && value.length >= start.length &&
                     (!start.length || memcmp(value.start, start.start, start.length) == 0);
        if (holds != is_wanted)
            return false;
    }
    return true;
}

/* Slurm's is a list such as 4(x2),3, with a number for each node. */
static int parse_local_size(struct text list)
{
    int size = NO_RANK, node = number_in("SLURM_NODEID");
    do {
        struct text repeats = text_split(&list, ',');
        size = parse_number(text_split(&repeats, '('));
        node -= text_skip_prefix(&repeats, "x") ? parse_number(text_split(&repeats, ')')) : 1;
    } while (node >= 0 && list.length);
    return size;
}

static int local_size_of(const struct launcher *launcher)
{
    int size = NO_RANK, nodes = number_in(launcher->nodes), ranks = number_in(launcher->size);
    for (struct text rest = text_of(launcher->local_size); size < 1 && rest.length;)
        size = parse_local_size(variable(text_split(&rest, ' ')));
    if (nodes > 0 && ranks > 0)
        return (ranks - 1) / nodes + 1;
    return ranks > 0 && size > ranks ? ranks : size;
}

/* Slurm gives a rank to a batch script, and to the shell of salloc. Neither is a numbered step. */
static bool is_slurms_script(const struct launcher *launcher)
{
    return strcmp(launcher->rank, "SLURM_PROCID") == 0 && signs_hold("SLURM_JOB_ID") &&
           number_in("SLURM_STEP_ID") == NO_RANK;
}

static struct position position_under(const struct launcher *launcher)
{
    int rank = number_in(launcher->rank), size = number_in(launcher->size);
    if (rank == NO_RANK || !signs_hold(launcher->signs))
        return (struct position){.rank = NO_RANK, .is_alone = true};
    if (size <= rank)
        size = 0;
    return (struct position){launcher, rank, size,
                             size == 1 || (!rank && !size && is_slurms_script(launcher))};
}

/* A job of one does not tell processes apart, so it gives way to a larger one around it. */
static struct position find_position(void)
{
    struct position found = {.rank = NO_RANK, .is_alone = true};
    for (size_t i = 0; i < COUNT_OF(launchers) && found.is_alone; i++) {
        struct position position = position_under(&launchers[i]);
        if (!found.launcher || position.size > 1)
            found = position;
    }
    return found;
}

struct run_origin run_origin_here(void)
{
    struct run_origin origin = {.pid = getpid(),
                                .parent = getppid(),
                                .rank = find_position().rank,
                                .ns = clock_ns(CLOCK_REALTIME)};
    clock_gettime(CLOCK_REALTIME_COARSE, &origin.time);
    if (origin.rank == NO_RANK)
        origin.family = python_family_find();
    return origin;
}

/* The hash is FNV-1a. It heeds letter case, as Flux's ids do. */
static bool name_by_job(const struct launcher *launcher, char id[RUN_ID_SIZE])
{
    bool is_named = false;
    unsigned long long hash = 0xcbf29ce484222325;
    for (struct text rest = text_of(launcher->job); rest.length;) {
        struct text value = variable(text_split(&rest, ' '));
        is_named |= value.length != 0;
        for (size_t i = 0; i <= value.length; i++)
            hash = (hash ^ (i < value.length ? (unsigned char)value.start[i] : 0)) * 0x100000001b3;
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
    struct position position = find_position();
    run->rank = position.rank;
    run->ranks = position.size;
    run->has_other_ranks = !position.is_alone;
    run->borrows_rank = position.launcher && getpid() != origin->pid && run->rank == origin->rank;
    run->started = origin->time;
    unsigned long long own_id = (unsigned long long)origin->ns ^ (unsigned long long)origin->pid
                                                                     << 40;
    if (!position.launcher)
        snprintf(run->id, sizeof run->id, "solo-%016llx",
                 origin->family.id ? origin->family.id : own_id);
    else if (!name_by_job(position.launcher, run->id))
        name_by_parent(origin->parent, run->id);
}

/* A wrapper may have passed on the number, and not the rank. */
int run_ranks_on_node(void)
{
    const struct launcher *launcher = find_position().launcher;
    int ranks = launcher ? local_size_of(launcher) : NO_RANK;
    for (size_t i = 0; !launcher && ranks < 1 && i < COUNT_OF(launchers); i++)
        ranks = signs_hold(launchers[i].signs) ? local_size_of(&launchers[i]) : NO_RANK;
    return ranks;
}

bool run_is_by_parent(const char *id)
{
    return strncmp(id, BY_PARENT, strlen(BY_PARENT)) == 0;
}

bool run_started_after(const struct run *run, struct timespec time)
{
    return clock_is_later(run->started, time);
}

/* Ranks on other nodes have other parents; but none gets through MPI_Init before all have started.
 */
bool run_includes(const struct run *run, const char *id, struct timespec written)
{
    return strcmp(run->id, id) == 0 ||
           (run_is_by_parent(run->id) && run_is_by_parent(id) && !run_started_after(run, written));
}
