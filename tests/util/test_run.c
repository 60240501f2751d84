/* A process's rank, from the variables that launchers set, alone and one inside another. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "util/run.h"
#include "util/text.h"

/* In each, # stands for the rank and % for the job's id. */
#define SBATCH "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=64 "
#define SRUN                                                                                       \
    "SLURM_JOB_ID=7 SLURM_STEP_ID=1% SLURM_PROCID=# SLURM_STEP_NUM_TASKS=6 "                       \
    "SLURM_STEP_TASKS_PER_NODE=3(x2) "
#define DAEMON                                                                                     \
    "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=8 "                        \
    "SLURM_STEP_TASKS_PER_NODE=1(x8) "
#define DAEMON_PMI2 DAEMON "PMI_RANK=1 PMI_SIZE=8 PMI_JOBID=7.0 PMI_FD=9 "
#define DAEMON_PMIX DAEMON "PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.0 "
#define DAEMON_CRAY DAEMON "PMI_RANK=1 PMI_SIZE=8 PALS_RANKID=1 PALS_APID=7.0 "
#define OPEN_MPI                                                                                   \
    "OMPI_COMM_WORLD_RANK=# OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_LOCAL_SIZE=3 PMIX_RANK=# "      \
    "PMIX_NAMESPACE=prterun-% "
#define INTEL_MPI "PMI_RANK=# PMI_SIZE=6 PMI_FD=5 MPI_LOCALNRANKS=3 I_MPI_HYDRA_UUID=% "
#define MVAPICH                                                                                    \
    "MV2_COMM_WORLD_RANK=# MV2_COMM_WORLD_SIZE=6 MV2_COMM_WORLD_LOCAL_SIZE=3 PMI_ID=# "            \
    "PMI_PORT=a:1 MPIRUN_ID=% "
#define FLUX     "FLUX_TASK_RANK=# FLUX_JOB_SIZE=6 FLUX_JOB_NNODES=2 FLUX_JOB_ID=f% "
#define FLUX_PMI FLUX "PMI_RANK=# PMI_SIZE=6 PMI_FD=5 "
#define IN_FLUX  "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2 FLUX_JOB_ID=f1 PMI_RANK=1 PMI_SIZE=2 PMI_FD=9 "
#define PALS     "PALS_RANKID=# PALS_LOCAL_SIZE=3 PALS_APID=% "
#define TORCHRUN "RANK=# WORLD_SIZE=6 LOCAL_WORLD_SIZE=3 TORCHELASTIC_RUN_ID=none MASTER_PORT=% "

/* A later variable replaces an earlier one. */
static struct run run_with(const char *variables, int rank, int job)
{
    clearenv();
    for (struct text rest = text_of(variables); rest.length;) {
        struct text value = text_split(&rest, ' '), name = text_split(&value, '=');
        char key[64], text[64] = "";
        snprintf(key, sizeof key, "%.*s", TEXT_ARGUMENT(name));
        for (size_t i = 0; i < value.length; i++)
            text[i] = (char)(value.start[i] == '#'   ? '0' + rank
                             : value.start[i] == '%' ? '0' + job
                                                     : value.start[i]);
        setenv(key, text, 1);
    }
    struct run_origin origin = run_origin_here();
    struct run run;
    run_identify(&origin, &run);
    return run;
}

TEST(ranks_are_those_of_the_innermost_launcher)
{
    static const struct {
        const char *variables;
        int size, local_size;
    } jobs[] = {
        {SRUN, 6, 3},
        {SRUN "PMI_RANK=# PMI_SIZE=6 PMI_JOBID=7.%", 6, 3},
        {SRUN "PMIX_RANK=# PMIX_NAMESPACE=slurm.pmix.7.%", 6, 3},
        {SRUN "PMI_RANK=# PMI_SIZE=6 PALS_RANKID=# PALS_APID=7.%", 6, 3},
        {OPEN_MPI, 6, 3},
        {SBATCH OPEN_MPI, 6, 3},
        {DAEMON_PMI2 OPEN_MPI, 6, 3},
        {DAEMON_PMIX OPEN_MPI, 6, 3},
        {IN_FLUX OPEN_MPI, 6, 3},
        {INTEL_MPI, 6, 3},
        {DAEMON_PMI2 INTEL_MPI, 6, 3},
        {DAEMON_PMIX INTEL_MPI, 6, 3},
        {DAEMON_CRAY INTEL_MPI, 6, 3},
        {IN_FLUX INTEL_MPI, 6, 3},
        {"ALPS_APP_PE=1 ALPS_APP_ID=4 " INTEL_MPI, 6, 3},
        {DAEMON_PMI2 "PMI_ID=# PMI_PORT=a:1 MPI_LOCALNRANKS=3 I_MPI_HYDRA_UUID=%", 0, 3},
        {MVAPICH, 6, 3},
        {SBATCH MVAPICH, 6, 3},
        {DAEMON_PMI2 MVAPICH, 6, 3},
        {"MVP_COMM_WORLD_RANK=# MVP_COMM_WORLD_SIZE=6 MVP_COMM_WORLD_LOCAL_SIZE=3 MPIRUN_ID=%", 6,
         3},
        {"MPIRUN_RANK=# MPIRUN_NPROCS=6 MPIRUN_ID=%", 6, -1},
        {FLUX, 6, 3},
        {FLUX_PMI, 6, 3},
        {FLUX PALS, 6, 3},
        {DAEMON FLUX, 6, 3},
        {DAEMON_PMI2 FLUX, 6, 3},
        {DAEMON_PMIX FLUX_PMI, 6, 3},
        {"OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 " FLUX_PMI, 6, 3},
        {"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 " FLUX, 6, 3},
        {PALS, 0, 3},
        {PALS "ALPS_APP_PE=# PMI_RANK=# PMI_SIZE=6", 6, 3},
        {SBATCH PALS "PMIX_RANK=#", 0, 3},
        {"ALPS_APP_PE=# ALPS_APP_ID=%", 0, -1},
        {"JSM_NAMESPACE_RANK=# JSM_NAMESPACE_SIZE=6 JSM_NAMESPACE_LOCAL_SIZE=3 PMIX_NAMESPACE=%", 6,
         3},
        {DAEMON "PMIX_RANK=# PMIX_NAMESPACE=prte-%", 0, -1},
        {TORCHRUN, 6, 3},
        {DAEMON_PMIX TORCHRUN, 6, 3},
        {"OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 " TORCHRUN, 6, 3},
        {DAEMON "RANK=# WORLD_SIZE=6 LOCAL_SIZE=3 CROSS_RANK=0 MASTER_PORT=%", 6, 3},
        {SBATCH "RANK=# WORLD_SIZE=6 MASTER_PORT=%", 6, -1},
        {SRUN "RANK=0 WORLD_SIZE=6", 6, 3},
        {SRUN "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0 PMIX_NAMESPACE=#", 6, 3},
    };
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        struct run first = run_with(jobs[i].variables, 0, 1);
        assert_string_not_equal(run_with(jobs[i].variables, 0, 2).id, first.id);
        for (int rank = 0; rank < 6; rank++) {
            struct run run = run_with(jobs[i].variables, rank, 1);
            if (run.rank != rank || run.ranks != jobs[i].size || !run.has_other_ranks ||
                strcmp(run.id, first.id) != 0 || run_ranks_on_node() != jobs[i].local_size)
                fail_msg("rank %d of %s is %d of %d, with %d on its node, in %s and not %s", rank,
                         jobs[i].variables, run.rank, run.ranks, run_ranks_on_node(), run.id,
                         first.id);
        }
    }
}

TEST(a_lone_process_has_no_other_ranks)
{
    static const char *const lone[] = {
        "",
        "RANK=3",
        SBATCH,
        SBATCH "SLURM_STEP_ID=4294967290",
        SBATCH "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0",
        SBATCH "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0",
        DAEMON_PMIX "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1",
    };
    for (size_t i = 0; i < COUNT_OF(lone); i++)
        if (run_with(lone[i], 0, 0).has_other_ranks)
            fail_msg("%s has other ranks", lone[i]);
}

TEST(flux_ids_differ_by_letter_case_and_by_instance)
{
    struct run first = run_with("FLUX_TASK_RANK=0 FLUX_JOB_ID=fAb", 0, 0);
    assert_string_not_equal(run_with("FLUX_TASK_RANK=0 FLUX_JOB_ID=faB", 0, 0).id, first.id);
    assert_string_not_equal(
        run_with("FLUX_TASK_RANK=0 FLUX_JOB_ID=fAb FLUX_JOB_ID_PATH=/f1/fAb", 0, 0).id, first.id);
}

TEST(slurms_list_has_a_number_for_each_node)
{
    static const int expected[] = {4, 4, 3, 2, 2, 2, 1};
    for (int node = 0; node < (int)COUNT_OF(expected); node++) {
        run_with("SLURM_PROCID=9 SLURM_NODEID=# SLURM_STEP_TASKS_PER_NODE=4(x2),3,2(x3),1", node,
                 0);
        assert_int_equal(run_ranks_on_node(), expected[node]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_those_of_the_innermost_launcher),
        cmocka_unit_test(a_lone_process_has_no_other_ranks),
        cmocka_unit_test(flux_ids_differ_by_letter_case_and_by_instance),
        cmocka_unit_test(slurms_list_has_a_number_for_each_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
