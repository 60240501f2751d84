#!/bin/bash
# segments.sh TEST BIN BUILD: whole programs that use FS and GS, under `papillon stat`.
# shellcheck disable=SC2317 # the tests are called by name
PATH=$2:$PATH
build=$3
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"

count() {
    need_preloading
    run 0 papillon stat -e PAPI_TOT_INS,PAPI_L1_DCM --json result.json -- "$@"
    holds result.json '.problems == [] and all(.events[]; .flags | index("incomplete") | not)'
}

# One place fits in any L1, and fifty in none.
test_accesses_follow_a_thread_pointer_that_the_program_writes() {
    "$build/moves_fs" 1 || skip "programs cannot use wrfsbase here"
    count "$build/moves_fs" 1
    holds result.json "$(event PAPI_L1_DCM).value < 10000"
    count "$build/moves_fs" 50
    holds result.json "$(event PAPI_L1_DCM).value | . >= 320000 and . < 330000"
}

test_the_library_counts_exactly_under_the_command() {
    count "$build/engine_instructions"
    count "$build/engine_segments"
}

# Its handlers leave the alternate stack for the library's dispatcher, and come back.
test_the_library_takes_faults_and_a_fast_timer_under_the_command() {
    need_preloading
    run 0 papillon stat -e PAPI_TOT_INS -- "$build/engine_differential" '*that_faults'
    has 'PASSED.* 1 test' err
}

"test_$1"
