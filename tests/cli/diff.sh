#!/bin/bash
# diff.sh TEST BIN BUILD: `papillon diff` as a gate.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
PATH=$2:$PATH
build=$3
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/cli/harness.sh
source "$here/harness.sh"
# shellcheck source=tests/cli/report/files.sh
source "$here/report/files.sh"

# counts FILE INSTRUCTIONS TIME [EDIT]
counts() {
    stat_file "$1" "event(\"PAPI_TOT_INS\"; $2; \"counted\"), event(\"perf::TASK-CLOCK\"; $3; \"kernel\")" "${4:-.}"
}

gate() { run "$1" papillon diff old new "${@:2}"; }

test_catches_3_per_cent_in_threads_behind_a_shell() {
    need_engine
    measure() { run 0 papillon stat --json "$1" -- sh -c '"$0" threads "$1" | cat' "$build/stat_workload" "$2"; }
    measure old 5000000
    measure new 5150000
    gate 1 --fail-above 1%
    has '^PAPI_TOT_INS .* \+(2\.9\d|3\.00)%  REGRESSION  counted$'
    gate 0 --fail-above 5%
    measure new 5000000
    gate 0 --fail-above 0.1%
}

test_finds_the_region_that_grew() {
    need_engine
    PAPI_OUTPUT_DIRECTORY=old run 0 "$build/report_phases" 1000000
    PAPI_OUTPUT_DIRECTORY=new run 0 "$build/report_phases" 1030000
    gate 1 --fail-above 1% -e PAPI_TOT_INS
    same "$(grep -oP '^ *\w+(?=: \d+ call)|REGRESSION' out | xargs)" "step REGRESSION solve REGRESSION halo output"
    gate 0 --fail-above 5%
}

test_fails_only_above_the_limit() {
    counts old 100 1
    counts new 102 1
    gate 0
    has '^Passed'
    gate 1 --fail-above 1.99
    has '^Failed'
    gate 0 --fail-above ' 2 % '
    gate 0 --fail-above 0 --slack 2
    gate 1 --fail-above 0 --slack 1
    counts new 103 1
    gate 1
    counts new 50 1
    gate 0 --fail-above 0
    has ' -50.00%  ok'
    counts old 0 1
    gate 1 --fail-above 1000%
}

test_times_do_not_spoil_a_gate_on_counts() {
    counts old 1000 100
    counts new 1000 900
    gate 0
    has 'TASK-CLOCK .* \+800.00%  not judged  kernel'
    same "$(<err)" ""
    gate 1 -e ' papi_tot_ins, perf::task-clock'
}

test_judges_clocks_only_on_request() {
    local resources='.resources = [event("elapsed time"; 5; "kernel") + {unit: "ns"}, event("peak memory"; 5; "kernel")]'
    local cycles='.events[0] = event("PAPI_TOT_CYC"; 5; "hardware")'
    counts old 1 100 "$cycles | $resources"
    for time in 100 900; do
        counts new 1 $time "$cycles | $resources"
        gate 2
        has 'no verdict: .*name a clock with -e' err
        lacks 'ok|REGRESSION'
    done
    gate 1 -e perf::TASK-CLOCK
    gate 0 -e 'elapsed time'
    rm old new
    for side in old new; do rank_file $side 0 1 '[[call("a"; 1) | del(.PAPI_TOT_INS) + {cycles: "9"}]]' 'del(.papillon)'; done
    gate 2
    gate 0 -e real_time_nsec
}

test_warns_when_it_has_only_noisy_counts() {
    local misses='.events[0] += {name: "PAPI_L1_DCM", provenance: "modelled"}'
    counts old 100 100 "$misses"
    counts new 100 900 "$misses"
    gate 0
    has 'warning: neither result has an exact count' err
    counts new 900 100 "$misses"
    gate 1
}

test_gives_no_verdict_across_provenances() {
    counts old 1000 1
    for count in 2000 1000; do
        counts new $count 1 '.events[0].provenance = "hardware"'
        gate 2
        has 'no verdict: .*differ in provenance' err
        has 'OTHER PROVENANCE  counted -> hardware'
    done
    gate 2 -e PAPI_TOT_INS
    gate 0 --allow-mixed
    has 'warning: the provenance of PAPI_TOT_INS differs: it was counted, and is hardware' err
    rm old new
    for rank in 0 1; do rank_file old $rank 2 '[[call("a"; 100)]]'; done
    cp -r old new
    rank_file new 1 2 '[[call("a"; 100)]]' '.event_definitions[].provenance = "hardware"'
    gate 2
}

test_gives_no_verdict_on_nonsense() {
    counts old 1000 1
    for pair in '-5/is negative' '0/has fallen to 0' '"18446744073709551615"/greater than a counter' \
        '"nan"/lacks a name or a number' '1e300/lacks a name or a number'; do
        counts new "${pair%/*}" 1
        gate 2
        has "${pair#*/}" err
        lacks 'Passed|Failed'
    done
    counts new -5 1
    run 2 papillon diff new old
    run 2 papillon diff new new
    counts new 1000 1 '.exit_status = -11'
    gate 2
    counts new 1000 -1
    gate 2 -e perf::TASK-CLOCK
    counts new 1000 1 '.events += [event("sde:::balance"; -5; "reported")]'
    run 0 papillon diff new new -e sde:::balance
}

test_finds_nonsense_that_a_sum_hides() {
    rank_file old 0 1 '[[call("a"; 100)]]'
    rank_file new 0 1 '[[call("a"; 150), call("a"; -50)]]'
    gate 2
    has 'no verdict: in new, a value of PAPI_TOT_INS is negative' err
    rank_file new 0 1 '[[call("a"; 100) + {PAPI_BR_INS: "nan"}]]' '.event_definitions.PAPI_BR_INS.provenance = "counted"'
    gate 2
    has 'PAPI_BR_INS is not a finite number' err
    rank_file new 0 1 '[[call("a"; 100) + {"mem:::resident": "-8"}]]' \
        '.event_definitions["mem:::resident"] = {provenance: "kernel", unit: "KB", scope: "process"}'
    run 0 papillon diff new new -e mem:::resident
}

test_does_not_pass_what_it_could_not_compare() {
    no_verdict() { counts new 1000 1 "$1" && gate 2 && has "no verdict: .*$2" err && lacks Passed; }
    counts old 1000 1
    no_verdict 'del(.events[0])' missing
    no_verdict '.events[0].flags = ["incomplete"]' incomplete
    no_verdict '.exit_status = 139' 'exit status was 0, and is 139'
    counts old 1000 1 '.exit_status = 1'
    no_verdict '.exit_status = 1' 'both commands failed'
    gate 0 --allow-failure
    counts old 1000 1 '.events = []'
    no_verdict . 'no value to judge'
    no_verdict '.events = []' 'no value to judge'
    counts old 1000 1 '.events = [.events[1] | .flags = ["perturbed"]]'
    no_verdict '.events = [.events[1]]' 'no value to judge'
    gate 2 -e PAPI_TOT_IN
    has 'old has no PAPI_TOT_IN; it has perf::TASK-CLOCK' err
}

test_does_not_take_fewer_processes_for_a_gain() {
    for rank in 0 1; do rank_file old $rank null '[[call("a"; 100)]]'; done
    rank_file new 0 null '[[call("a"; 130)]]'
    gate 2
    has 'no verdict: ranks or processes are missing' err
    gate 0 --allow-removed
}

test_does_not_take_a_program_that_gave_up_for_a_gain() {
    rank_file old 0 1 '[[call("a"; 100)]]'
    rank_file new 0 1 '[[call("a"; 60)]]'
    jq '.papillon.exit_status = 3' new/*.json >changed
    mv changed new/*.json
    gate 2
    has 'exit status was 0, and is 3' err
}

test_does_not_take_a_lost_rank_for_a_gain() {
    for rank in 0 1; do
        rank_file old $rank 2 '[[call("a"; 100)]]'
        rank_file new $rank 2 '[[call("a"; 150)]]'
    done
    gate 1
    rm new/rank_000001.json
    gate 2
    has 'new: rank 1: missing' err
}

test_matches_regions_by_path() {
    rank_file old 0 1 '[[call("a"; 100), call("c"; 0; 10), call("b"; 100), call("c"; 2; 50)]]'
    rank_file new 0 1 '[[call("b"; 100), call("c"; 0; 50), call("a"; 100), call("c"; 2; 10), call("d"; 9)]]'
    gate 0
    has 'PAPI_TOT_INS +- +9 +new'
    rank_file new 0 1 '[[call("a"; 100), call("c"; 0; 10)]]'
    gate 2
    has MISSING
    gate 0 --allow-removed
    rank_file new 0 1 '[[call("a"; 100), call("c"; 0; 50)]]'
    gate 1
    rank_file new 0 1 '[[call("other"; 100)]]'
    gate 2 --allow-removed
}

test_bad_input_gives_status_2() {
    counts old 1000 1
    gate 2
    has 'cannot read new: No such file' err
    head -c 100 old >new
    gate 2
    has 'cannot read new: it is truncated' err
    cp "$here/report/papi_7.2.json" new
    gate 2
    has 'one is a result of `papillon stat` and the other has regions' err
    cp old new
    for limit in '' % -1 nan inf 1,5 2%x 1..2; do
        gate 2 --fail-above "$limit"
        has 'takes a percentage' err
    done
    run 2 papillon diff old
    run 2 sh -c 'papillon diff old new >/dev/full'
}

"test_$1"
