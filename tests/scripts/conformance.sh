#!/bin/bash
# conformance.sh TEST: runs a copy of scripts/conformance on a suite that gives the verdicts in ./verdicts.
# shellcheck disable=SC2317 # the tests are called by name
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/cli/harness.sh
source "$here/../cli/harness.sh"

mkdir -p scripts tests/conformance
cp "$here/../../scripts/conformance" scripts
printf '#!/bin/sh\necho "$*" >arguments; cat verdicts; exit 1\n' >scripts/papi_suite.py
chmod +x scripts/papi_suite.py
list=tests/conformance/expected.txt
printf '%s\n' '# a comment' '[steady]' 'pass t/good' 'fail t/bad' '' '[others]' 'skip t/idle' 'either t/timed why' >$list

# verdicts GOOD BAD IDLE TIMED
verdicts() { printf '%-8st/good\n%-8st/bad\n%-8st/idle\n%-8st/timed\n1 passed, 2 failed, 1 skipped\n' "$@" >verdicts; }

differs() {
    run 1 scripts/conformance prefix
    same "$(<err)" "conformance: $1"
}

test_the_listed_verdicts_pass() {
    local timed
    for timed in pass fail; do
        verdicts pass fail skip $timed
        run 0 scripts/conformance prefix
    done
    same "$(<arguments)" prefix
}

test_any_other_verdict_fails() {
    verdicts skip fail skip pass && differs 't/good: skip, but the list has pass'
    verdicts pass pass skip pass && differs 't/bad: pass, but the list has fail'
    verdicts pass crash skip pass && differs 't/bad: crash, but the list has fail'
    verdicts pass fail fail pass && differs 't/idle: fail, but the list has skip'
    verdicts pass fail skip timeout && differs 't/timed: timeout, but the list has either'
}

test_a_program_on_one_side_only_fails() {
    verdicts pass fail skip pass
    echo 'pass    t/new' >>verdicts
    differs 't/new: pass, but it is not in the list'
    sed -i '/new\|idle/d' verdicts
    differs 't/idle: it is in the list, but did not run'
}

test_the_steady_part_runs_alone() {
    verdicts pass fail skip pass
    sed -i '/idle\|timed/d' verdicts
    run 0 scripts/conformance prefix steady
    has '^prefix t/(good t/bad|bad t/good)$' arguments
}

test_either_needs_a_reason() {
    echo 'either t/vague' >>$list
    run 2 scripts/conformance prefix
    has 't/vague: the list must say why' err
}

"test_$1"
