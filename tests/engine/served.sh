#!/bin/bash
# served.sh TEST BIN BUILD: a program that uses libpapi under `papillon stat` gets its native results,
# and stat gets the program's own work.
# shellcheck disable=SC2317 # the tests are called by name
bin=$2
build=$3
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
[[ -z ${SANITIZED:-} ]] || skip "a sanitizer does arithmetic of its own"
export PAPILLON_SOURCE=software

count() {
    run 0 "$bin/papillon" stat -e "$1" --json result.json -- "${@:2}"
    holds result.json '.problems == []'
}

test_a_program_gets_its_native_results() {
    local program events
    # A static program that is not installed looks for the runtime beside itself.
    cp "$build/engine_static_own_counts" static
    ln -s "$bin/../papillon" .
    for program in "$build/engine_own_counts" "$PWD/static"; do
        "$program" 10 >native
        has '^hundreds of misses: 1,' native
        has '^hundreds of misses: 0,' native
        has '^overflows: 11, 0 stray, 1000 ' native
        has '^inherited: 6000, own: 1000$' native
        for events in PAPI_DP_OPS PAPI_DP_OPS,PAPI_TOT_INS,PAPI_L2_TCM PAPI_DP_OPS,PAPI_BR_MSP; do
            count $events "$program" 10
            same "$(<out)" "$(<native)"
            holds result.json '.events[0].value == 19000'
        done
        count PAPI_BR_PRC,PAPI_BR_MSP,PAPI_BR_CN "$program" 10
        holds result.json '.events[0].value + .events[1].value == .events[2].value'
    done
}

test_sets_go_on_after_a_fork() {
    count PAPI_TOT_INS "$build/engine_forks"
}

# A second engine's instrumentation would add to each round, which has a loop of 3002 instructions
# and one load, and a few of each to call that.
test_stat_counts_no_second_engine() {
    local events=PAPI_TOT_INS,PAPI_LD_INS,PAPI_L1_DCA
    count $events "$build/engine_own_counts" 10000
    mv result.json fewer.json
    count $events "$build/engine_own_counts" 20000
    jq -n '[inputs.events | map(.value)] | transpose | map((.[1] - .[0]) / 10000)' \
        fewer.json result.json >each.json
    holds each.json '.[0] > 3002 and .[0] < 3012 and .[1] < 6 and .[2] < 8'
}

"test_$1"
