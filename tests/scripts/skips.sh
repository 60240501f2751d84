#!/bin/bash
# skips.sh TEST PROGRAM: runs ctest on tests that skip in each way, and scripts/check-skips on the result.
# PROGRAM is skipper.c's.
# shellcheck disable=SC2317 # the tests are called by name
here=$(dirname "$(realpath "$0")")
skipper=$2
# shellcheck source=tests/cli/harness.sh
source "$here/../cli/harness.sh"

configure() { printf 'PAPILLON_SANITIZE:STRING=%s\nPAPILLON_ENGINE:STRING=%s\n' "$1" "$2" >CMakeCache.txt; }

# run_ctest PROPERTIES COMMAND: as the test "odd", between two that pass.
run_ctest() {
    printf 'add_test(%s)\n' 'first true' "odd $2" 'last true' >CTestTestfile.cmake
    echo "set_tests_properties(odd PROPERTIES TIMEOUT 60 $1)" >>CTestTestfile.cmake
    run 0 ctest --output-log ctest.log
}

expect() { printf '%s\n' "$@" >expected; }
check() { run "$1" "$here/../../scripts/check-skips" . --expected expected "${@:2}"; }

# Of the latest run, whose one skip has the reason "no moon".
only_an_expected_skip_passes() {
    expect '[always]' 'odd  no sun' 'od  no moon' 'first  no moon'
    check 1 --strict
    same "$(<err)" "check-skips: odd is not expected to skip here: no moon"
    check 0
    same "$(<out)$(<err)" "      1 skipped: no moon"
    expect '[always]' 'o.*  moon$'
    check 0 --strict
}

test_a_run_with_no_skip_passes() {
    run_ctest "" true
    check 0 --strict
    same "$(<out)" ""
}

test_a_skip_of_cmocka_is_seen() {
    run_ctest "" "\"$skipper\" \"no moon\""
    only_an_expected_skip_passes
}

test_a_skip_of_a_script_is_seen() {
    run_ctest "SKIP_RETURN_CODE 77" 'sh -c "echo before && echo skipped: no moon && exit 77"'
    only_an_expected_skip_passes
}

test_a_skip_of_ctest_is_seen() {
    run_ctest 'SKIP_REGULAR_EXPRESSION "^skipped: "' 'echo "skipped: no moon"'
    only_an_expected_skip_passes
}

test_a_skip_with_no_reason_fails() {
    local test
    for test in ":\"$skipper\"" 'SKIP_RETURN_CODE 77:sh -c "exit 77"' 'DISABLED ON:true'; do
        run_ctest "${test%%:*}" "${test#*:}"
        check 1 --strict
        has '^check-skips: odd .* no reason' err
    done
}

test_a_skip_is_expected_only_where_its_conditions_hold() {
    run_ctest "" 'echo "skipped: no moon"'
    local row
    for row in '1 sanitized' '0 !sanitized' '0 !engine' '1 !engine sanitized' "$((EUID != 0)) root" \
        '0 /proc/cpuinfo' '1 /proc/absent' '0 /proc/cpuinfo~processor' '1 /proc/cpuinfo~moon' '0 !/proc/absent~.'; do
        expect "[${row#* }]" 'odd  no moon'
        check "${row%% *}" --strict
    done
    configure thread OFF
    expect '[!engine sanitized]' 'odd  no moon'
    check 0 --strict
}

test_a_wrong_list_or_no_run_is_an_error() {
    check 1
    has 'has run no test' err
    run_ctest "" true
    expect '[sanitized tuesday]' 'odd  no moon'
    check 1
    has 'the condition tuesday' err
    expect 'odd  no moon'
    check 1
    has '^expected:1: ' err
}

configure "" OFF
expect '# nothing'
"test_$1"
