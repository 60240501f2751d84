#!/bin/bash
# harness.sh TEST: the checks that the scripts of the tests are written with must be able to fail. This one
# does without them.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and inner shells expand their own
harness=$(dirname "$(realpath "$0")")/../cli/harness.sh

# ends STATUS COMMANDS
ends() {
    bash -c 'source "$0"; eval "$1"; true' "$harness" "$2" &>/dev/null
    (($? == $1)) || { echo "this does not end with status $1: $2" >&2 && exit 1; }
}

test_holds_needs_every_result_and_at_least_one() {
    ends 0 'echo "[1, 2]" >f; holds f ".[] > 0"'
    ends 1 'echo "[1, 2]" >f; holds f ".[] > 1"'
    ends 1 'echo "[]" >f; holds f ".[] > 0"'
    ends 1 ': >f; holds f true'
}

test_lacks_needs_a_file_and_a_pattern() {
    ends 0 'echo a >out; lacks b'
    ends 1 'echo a >out; lacks a'
    ends 1 'lacks b'
    ends 1 'echo a >out; lacks "("'
}

test_a_failure_in_a_subshell_or_a_misspelt_check_counts() {
    ends 1 'echo | same a b'
    ends 1 ': "$(same a b)"'
    ends 1 'sane a a'
    ends 77 'skip why'
}

"test_$1"
