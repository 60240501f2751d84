#!/bin/bash
# mpi.sh TEST BIN PROGRAM: two ranks of two threads each, from launch to merged report.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and jq has variables of its own
PATH=$2:$PATH
program=$3
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

need_preloading
need_engine
export PAPI_EVENTS=PAPI_DP_OPS OMP_WAIT_POLICY=passive
confine_mpi

need_mpi() { [[ -x $program ]] || skip "MPI or OpenMP was not found"; }

merge() { run 0 papillon report "$1" --json report.json; }
flops='(.values[] | select(.name == "PAPI_DP_OPS"))'

test_regions_merge_over_ranks_and_threads() {
    need_mpi
    run 0 mpirun -n 2 "$program" 100000
    same "$(<out)" 600000
    merge papi_hl_output
    holds report.json '.ranks == [0, 1] and .problems == [] and [.regions[].name] == ["solve", "exchange"]'
    holds report.json ".regions[0] | .calls == 4 and ($flops | .provenance == \"counted\" and
        [.value, .min, .mean, .max, .ranks.values] == [600000, 100000, 150000, 200000, [200000, 400000]])"
}

test_stat_merges_over_ranks() {
    need_mpi
    run 0 mpirun -n 2 papillon stat -e PAPI_DP_OPS --json counts -- "$program" 10000000
    same "$(<out)" 60000000
    same "$(echo counts/*)" "counts/rank_000000.json counts/rank_000001.json"
    merge counts
    # MPI and the region report do a little arithmetic too.
    holds report.json ".regions[0] | $flops.ranks.values | map(. / 1e6 | floor) == [20, 40]"
    rm counts/rank_000001.json
    merge counts
    holds report.json '.ranks == [0] and any(.problems[]; test("rank 1"))'
}

test_record_merges_over_ranks() {
    need_mpi
    run 0 mpirun -n 2 papillon record -e PAPI_DP_OPS -o profile -- "$program" 10000000
    same "$(<out)" 60000000
    same "$(echo profile/*)" "profile/rank_000000.rec profile/rank_000001.rec"
    merge profile
    holds report.json '.by_rank | map(. / 1e6 | floor) == [20, 40]'
    holds report.json '.functions[0].self > 0.98 * .event.value and .event.flags == []'
    holds report.json '[.memory.series[].rank] | unique == [0, 1]'
    rm profile/rank_000001.rec
    merge profile
    holds report.json '.ranks == [0] and .event.flags == ["incomplete"] and any(.problems[]; test("rank 1"))'
}

test_stat_around_the_launcher_counts_every_local_rank() {
    need_mpi
    run 0 papillon stat -e PAPI_DP_OPS --json all.json -- mpirun -n 2 "$program" 10000000
    holds all.json '.events[0].value / 1e6 | floor == 60'
}

test_slurm_ranks_write_a_file_each() {
    for rank in 0 1 2; do
        SLURM_JOB_ID=5 SLURM_STEP_ID=0 SLURM_NTASKS=3 SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=$rank \
            run 0 papillon stat -e PAPI_TOT_INS --json counts -- true
    done
    merge counts
    holds report.json '.ranks == [0, 1, 2] and .problems == []'
}

test_ranks_inside_a_slurm_task_write_a_file_each() {
    export SLURM_JOB_ID=5 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1
    export FLUX_JOB_ID=f1 FLUX_JOB_SIZE=2
    for rank in 0 1; do
        FLUX_TASK_RANK=$rank run 0 papillon stat -e PAPI_TOT_INS --json counts -- true
        FLUX_TASK_RANK=$rank run 0 papillon record -e PAPI_TOT_INS -o profile -- true
    done
    for result in counts profile; do
        merge $result
        holds report.json '.ranks == [0, 1]'
    done
}

test_two_jobs_at_once_keep_both_results_of_a_rank() {
    export PMI_RANK=1 PMI_SIZE=2
    run 0 papillon stat -e io:::wchar --json counts -- true
    run 0 papillon stat -e io:::wchar --json counts -- papillon stat -e io:::rchar --json counts -- true
    has 'another process with rank 1 has written counts/rank_000001.json' err
    holds counts/rank_000001.json '.command == ["true"] and .events[0].name == "io:::rchar"'
    holds counts/rank_000001.json.* '.command[0] == "papillon"'
}

"test_$1"
