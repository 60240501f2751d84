#!/bin/bash
# stat.sh TEST BIN BUILD: `papillon stat` on commands whose work is known.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
PATH=$2:$PATH
build=$3
workload=$build/stat_workload
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

# count STATUS EVENTS ARGUMENTS...: leaves the result in result.json.
count() { run "$1" papillon stat -e "$2" --json result.json "${@:3}"; }

is_whole() { holds result.json '.problems == [] and all(.events[]; .flags | index("incomplete") | not)'; }
has_flops() { holds result.json "$(event PAPI_FP_OPS).value == $1"; }

test_agrees_with_cachegrind_on_threads_behind_a_shell() {
    need_engine
    local command=(sh -c '"$0" threads 5000000 | cat' "$workload") theirs
    run 0 valgrind --tool=cachegrind --cache-sim=no --trace-children=yes --cachegrind-out-file=cg.%p \
        "${command[@]}"
    theirs=$(awk '/^summary:/ { sum += $2 } END { print sum }' cg.*)
    count 0 PAPI_TOT_INS -- "${command[@]}"
    holds result.json "$(event PAPI_TOT_INS) | .provenance == \"counted\" and .flags == [] and
        .value >= 120000000 and (.value / $theirs - 1 | fabs) < 0.005"
    is_whole
}

test_gives_the_same_count_each_time() {
    need_engine
    # The dynamic linker's work depends a little on random addresses.
    run 0 setarch -R papillon stat -e PAPI_TOT_INS -r 3 --json result.json -- "$workload" turns 30000000
    holds result.json ".runs == 3 and ($(event PAPI_TOT_INS) | .spread.min == .spread.max and
        .value > 120000000 and .value < 120300000) and
        (.events[0].value - .start_up[0].value | . > 120000000 and . < 120020000)"
    has 'Start-up, .* is 0\.\d% of PAPI_TOT_INS' err
}

test_follows_every_way_of_starting_a_process() {
    need_engine
    for way in fork vfork exec spawn system popen; do
        count 0 PAPI_FP_OPS -- "$workload" $way 100000
        has_flops 200000
        is_whole
    done
    count 0 PAPI_FP_OPS -- env -i "$workload" turns 100000
    has_flops 200000
    count 0 PAPI_FP_OPS -- bash -c '"$0" turns 10 & ("$0" turns 20) | "$0" turns 30; wait' "$workload"
    has_flops 120
    is_whole
}

test_counts_a_thread_that_outlives_main() {
    need_engine
    count 0 PAPI_FP_OPS,PAPI_L1_DCM -- "$workload" leave 100000
    has_flops 200000
    is_whole
}

test_counts_a_program_that_closes_every_descriptor() {
    need_engine
    count 0 PAPI_FP_OPS,perf::PAGE-FAULTS --per-thread -- "$workload" closing 100000
    has_flops 200000
    is_whole
}

test_gives_each_threads_share() {
    need_engine
    count 0 PAPI_FP_OPS,perf::TASK-CLOCK --per-thread -- "$workload" threads 1000
    holds result.json '[.threads[] | select(.name == "worker") | .events[0].value] | sort == [2000, 4000, 6000]'
    has_flops 12000
    has '^ *\d+ +\d+ +worker +4,000 ' err
    has 'counted +kernel, perturbed(, rough)?$' err
}

test_intervals_add_up_to_the_total() {
    need_engine
    count 0 PAPI_FP_OPS --interval 20 -- sh -c '"$0" turns 1000; sleep 0.2; "$0" turns 2000' "$workload"
    holds result.json '(.intervals | length) > 1 and ([.intervals[].events[0].value] | add) == .events[0].value and
        .events[0].value >= 6000 and all(.intervals[]; .events[0].value >= 0)'
}

test_passes_on_streams_and_status() {
    echo input >in
    run 7 papillon stat --json result.json -- sh -c 'cat; echo complaint >&2; exit 7' <in
    same "$(<out)" input
    has '^complaint$' err
    lacks '\e' err
    holds result.json '.exit_status == 7 and .format == "papillon-stat" and .format_version == 1 and
        all(.events[]; (.value | type) == "number" and (.unit | type) == "string" and .provenance != "unknown")'
}

test_leaves_descriptors_and_signals_as_they_were() {
    local look='grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/$$/fd'
    (trap '' USR1 && exec sh -c "$look") >native
    (trap '' USR1 && exec papillon stat -r 2 --per-thread -- sh -c "$look") >out 2>err
    # A sanitizer's own thread has the C library take a signal before the command can see how it was.
    [[ -z ${SANITIZED:-} ]] || sed -Ei 's/^(SigIgn:\s).{8}/\1/' out native
    same "$(<out)" "$(cat native native)"
}

test_runs_the_command_once_unless_told_otherwise() {
    need_engine
    run 0 papillon stat --json result.json -- sh -c 'echo ran'
    same "$(<out)" ran
    holds result.json '.resources[0] | .name == "elapsed time" and .flags == ["perturbed", "rough"]'
    holds result.json '.metrics == []'
    has 'mostly translation.* --clean-time' err
    run 0 papillon report result.json
    lacks IPC
    run 0 papillon stat --clean-time --json result.json -- sh -c 'echo ran'
    same "$(wc -l <out)" 2
    holds result.json 'all(.resources[], .events[], .metrics[]; .flags == []) and any(.metrics[]; .name == "IPC")'
}

# The models take over ten times as long as this program.
test_times_are_the_commands_own() {
    need_engine
    local events=perf::TASK-CLOCK,PAPI_TOT_CYC,PAPI_L3_TCM,PAPI_TLB_DM name
    count 0 $events --clean-time -r 3 -- "$workload" sweeps 1000
    mv result.json native.json
    count 0 $events -r 3 -- "$workload" sweeps 1000
    for name in perf::TASK-CLOCK PAPI_TOT_CYC; do
        holds result.json "$(event $name).spread.min / $(jq "$(event $name).spread.min" native.json) | . > 0.25 and . < 4"
    done
}

test_a_run_is_never_shorter_than_its_sleep() {
    need_engine
    count 0 PAPI_L3_TCM -- sh -c '"$0" sweeps 500 & sleep 0.5; wait' "$workload"
    holds result.json '.resources[0].value >= 5e8'
}

test_the_threads_cycles_add_up() {
    need_engine
    need_perf_events
    count 0 PAPI_TOT_CYC,PAPI_TOT_INS --per-thread -- "$workload" threads 20000000
    holds result.json '([.threads[].events[0].value] | add) - .events[0].value | fabs < 10'
}

test_cycles_leave_out_the_kernels_time() {
    run 0 papillon stat -e PAPI_REF_CYC,perf::TASK-CLOCK --json user.json -- "$workload" turns 100000000
    count 0 PAPI_REF_CYC,perf::TASK-CLOCK -- dd if=/dev/zero of=/dev/null bs=1M count=8000
    local rate
    rate="$(event PAPI_REF_CYC).value / $(event perf::TASK-CLOCK).value"
    holds result.json "$rate < $(jq "$rate" user.json) / 2"
}

test_models_the_caches_that_are_named() {
    need_engine
    misses() { holds result.json "$(event PAPI_L3_TCM).value / 32768 | . >= $1 and . < $1 + 0.2"; }
    count 0 PAPI_L3_TCM --caches L2=256K,L3=4M -- "$workload" sweeps 5
    misses 1
    holds result.json '.caches == "L1I=32K/8,L1D=32K/8,L2=256K/16,L3=4M/16,TLB=1536/12"'
    PAPILLON_CACHES=" l2 = 256 kb, L3=1M" count 0 PAPI_L3_TCM -- "$workload" sweeps 5
    misses 5
    PAPILLON_CACHES=L3=1M count 0 PAPI_L3_TCM --caches standard -- "$workload" sweeps 5
    misses 1
    count 1 PAPI_L3_TCM --caches standard -- printenv PAPILLON_CACHES
    run 2 papillon stat --caches L3=lots -- true
    has 'caches: L3 needs a size' err
    PAPILLON_CACHES=L9=1M run 2 papillon stat -e PAPI_L1_DCM -- true
    has 'PAPILLON_CACHES: "L9" is none of' err
}

test_gives_the_spread_of_runs() {
    need_engine
    count 0 PAPI_FP_OPS -r 3 -- sh -c 'echo >>runs; exec "$0" turns $(wc -l <runs)000' "$workload"
    holds result.json '.events[0] | .value == 4000 and .spread == {min: 2000, max: 6000, deviation: 2000}'
    has '\+- 50\.00%' err
    count 1 PAPI_FP_OPS -r 3 -- false
    holds result.json '.runs == 1'
}

test_passes_a_signal_on_and_still_reports() {
    mkfifo ready
    papillon stat --json result.json -- sh -c 'trap "exit 9" TERM; echo >ready; while :; do :; done' 2>err &
    read -r <ready
    kill -TERM $!
    run 9 wait $!
    holds result.json '.exit_status == 9 and .problems == []'
}

test_counts_all_of_a_killed_command() {
    need_engine
    count 137 PAPI_FP_OPS -- "$workload" killed 1000
    has_flops 2000
    is_whole
}

test_works_out_a_formula_of_the_engines_and_the_kernels_events() {
    need_engine
    echo 'EVENT,MIXED,DERIVED_INFIX,N0*1000000+N1,PAPI_FP_OPS,perf::PAGE-FAULTS' >events.csv
    mkdir inner
    PAPI_USER_EVENTS_FILE=./events.csv count 0 MIXED -- sh -c 'cd inner && exec "$0" turns 1000' "$workload"
    holds result.json '(.events | length) == 1 and (.events[0].value | . > 2000000010 and . < 2000100000)'
}

test_counts_a_static_program() {
    need_engine
    count 0 PAPI_FP_OPS -- "$build/stat_static_workload" threads 1000
    has_flops 12000
    count 0 PAPI_FP_OPS -- sh -c '"$0" turns 100; :' "$build/stat_static_workload"
    has_flops 200
    is_whole
}

test_a_setuid_program_gets_kernel_events() {
    need_engine
    ((EUID == 0)) || skip "only root can make a program that changes its user"
    install -o 65534 -m 4755 "$workload" setuid
    count 0 PAPI_TOT_INS -- ./setuid megabytes 1
    has setuid err
    holds result.json "$(event perf::PAGE-FAULTS).value >= 256"
}

test_a_program_that_uses_papi_sees_no_difference() {
    need_engine
    "$build/stat_counts_itself" >native
    has ': 5000000$' native
    for other in PAPI_L1_DCM PAPI_TOT_CYC; do
        count 0 PAPI_FP_OPS,$other -- "$build/stat_counts_itself"
        same "$(<out)" "$(<native)"
        has_flops 10000000
        is_whole
    done
}

test_can_measure_itself() {
    need_engine
    count 0 PAPI_FP_OPS -- papillon stat -e PAPI_FP_OPS --json inner.json -- "$workload" turns 1000
    holds inner.json '.events[0].value == 2000'
    holds result.json '.events[0] | .value >= 2000 or .flags == ["incomplete"]'
}

test_works_where_perf_events_are_refused() {
    need_engine
    run 0 "$build/contained" papillon stat -g summary -e PAPI_FP_OPS --per-thread --json result.json -- \
        "$workload" threads 1000000
    has_flops 12000000
    holds result.json "$(event perf::TASK-CLOCK).value > 0 and $(event PAPI_TOT_CYC).value > 0"
    run 0 "$build/contained" papillon stat -e perf::PAGE-FAULTS --json result.json -- "$workload" megabytes 1
    holds result.json '.events[0] | .value >= 256 and .flags == []'
}

test_gives_peak_memory() {
    [[ -z ${SANITIZED:-} ]] || skip "a sanitizer has memory of its own"
    count 0 perf::TASK-CLOCK -- sh -c '"$0" megabytes 100; :' "$workload"
    holds result.json '.resources[1] | .name == "peak memory" and .value / 1048576 > 99 and .value / 1048576 < 110'
}

test_names_stay_text_in_csv() {
    cp "$workload" '=a,"b"'
    run 0 papillon stat -e perf::TASK-CLOCK --per-thread --csv result.csv -- './=a,"b"' turns 1
    has '^name,value,unit,provenance,flags,' result.csv
    has '^perf::TASK-CLOCK,\d+,ns,kernel,,event,' result.csv
    has ",\"'=a,\"\"b\"\"\"," result.csv
}

test_refuses_bad_requests_before_running_anything() {
    local status culprit words
    while read -r status culprit words; do
        # shellcheck disable=SC2086
        run "$status" papillon stat $words -- touch ran
        has "$culprit" err
        [[ ! -e ran ]] || fail "the command ran despite $words"
    done <<'END'
2 PAPI_TOT_CYC -e PAPI_TOT_CYCLES
2 cache -g cahce
2 `0` -r 0
2 interval --interval 1
2 names.no.event -e ,
1 nowhere/a.json -e perf::TASK-CLOCK --json nowhere/a.json
END
    run 2 papillon stat
    has 'name a command' err
    run 127 papillon stat -- ./absent
    has 'absent: No such file' err
}

test_leaves_no_files_behind() {
    mkdir 'a b'
    TMPDIR='a b' run 143 papillon stat --per-thread -- sh -c 'kill $$'
    same "$(ls 'a b')" ""
}

"test_$1"
