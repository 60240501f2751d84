#!/bin/bash
# job.sh TEST BIN: which of a directory's files `papillon report` merges. Each rule is tried on every kind of result.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and jq has variables of its own
PATH=$2:$PATH
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/cli/harness.sh
source "$here/harness.sh"

# put NUMBER VALUE [EDIT]: job/rank_NUMBER, of the current kind, in a job of three. EDIT changes its run, rank and ranks.
put() {
    local run="{run: \"job-1\", rank: $((10#$1)), ranks: 3} | ${3:-.}"
    case $kind in
    regions)
        jq -n "{papillon: ($run), threads: {\"0\": {regions: {\"0\": {name: \"a\", count: \"$2\"}}}}}"
        ;;
    stat)
        jq -n "{format: \"papillon-stat\", events: [{name: \"count\", value: $2}]} + ($run)"
        ;;
    recording)
        jq -c "if .format then . + ($run) else .samples = [] | .threads |= [.[0] | .[4] = $2] end" \
            "$here/../fuzz/recordings/version_1.rec"
        ;;
    esac >"job/rank_$1.$extension" || fail "cannot make a file of the kind $kind"
}

# gives RANKS TOTAL FLAGS [PATH]
gives() {
    run 0 papillon report "${4:-job}" --json report.json
    holds report.json "(.event // .regions[0].values[0]) as \$all | [.ranks, \$all.value, \$all.flags] == [$1, $2, $3]"
}

readonly whole='[]' incomplete='["incomplete"]' unsized='.ranks = null' alone='.rank = null | .ranks = null'

test_adds_each_rank_once() {
    put 0 1 && put 1 10 && put 01 10 && put 2 100
    gives '[0, 1, 2]' 111 "$whole"
    has "job/rank_1.$extension is left out: rank 1 has another file" err
}

test_names_missing_ranks() {
    put 1 10
    gives '[1]' 10 "$incomplete"
    has 'ranks 0, 2: missing' err
}

test_finds_gaps_in_a_job_of_unknown_size() {
    put 0 1 "$unsized" && put 2 100 "$unsized" && put 1000000 1000 "$unsized"
    gives '[0, 2, 1000000]' 1101 "$incomplete"
    holds report.json 'any(.problems[]; . == "rank 1: missing, with no file")'
}

test_goes_by_the_lowest_rank_that_can_be_read() {
    echo rubbish >"job/rank_0.$extension"
    put 1 10 && put 2 100 '.run = "job-0"'
    mkfifo "job/rank_3.$extension"
    gives '[1]' 10 "$incomplete"
    has "rank 0: cannot read job/rank_0.$extension" err
    has 'rank 2: from another run than rank 1, and left out' err
    has 'rank 3: cannot read .*not a regular file' err
}

test_is_whole_without_what_a_larger_job_left() {
    put 0 1 && put 1 10 && put 2 100 && put 3 1000 '.ranks = 4'
    gives '[0, 1, 2]' 111 "$whole"
    has 'rank 3: from another run than rank 0, and left out' err
}

test_merges_the_nodes_of_a_job_with_no_name() {
    put 0 1 '.run = "parent-a"' && put 1 10 '.run = "parent-a"' && put 2 100 '.run = "parent-b"'
    gives '[0, 1, 2]' 111 "$whole"
    lacks 'another run' err
}

test_merges_runs_that_were_put_together_by_hand() {
    put 0 1 "$alone" && put 1 10 "$alone"' | .run = "solo-2"'
    gives '[0, 1]' 11 "$whole"
    has 'rank 1: from another run than rank 0, but merged with it' err
}

test_takes_only_a_launchers_recording_for_a_leftover() {
    put 0 1 "$unsized" && put 1 10 "$unsized"' | .run = "job-0"'
    if [[ $kind == recording ]]; then gives '[0]' 1 "$incomplete"; else gives '[0, 1]' 11 "$whole"; fi
}

test_lacks_a_rank_whose_file_is_of_another_sort() {
    put 0 1 "$unsized" && put 2 100 "$unsized"
    case $kind in
    regions) kind='stat' put 1 10 "$unsized" ;;
    stat) kind=regions put 1 10 "$unsized" ;;
    recording) put 1 10 "$unsized" && sed -i 's/"period":[0-9]*/"period":7/' job/rank_1.rec ;;
    esac
    gives '[0, 2]' 101 "$incomplete"
    has 'rank 1: .* than rank 0, and left out' err
}

test_numbers_a_lone_file_by_its_name_or_else_its_contents() {
    put 2 100 '.rank = 1'
    gives '[2]' 100 "$whole" "job/rank_2.$extension"
    mv "job/rank_2.$extension" "mine.$extension"
    gives '[1]' 100 "$whole" "mine.$extension"
}

test_a_rank_that_fails_leaves_the_others_time_to_store_their_results() {
    local start=${EPOCHREALTIME/[.,]/}
    PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=2 run 3 papillon stat -e perf::TASK-CLOCK --json counts -- sh -c 'exit 3'
    ((${EPOCHREALTIME/[.,]/} - start >= 500000)) || fail "it did not wait"
    holds counts/rank_000000.json '.events | length == 1'
}

test_fails_if_no_file_can_be_read() {
    : >"job/rank_0.$extension"
    run 1 papillon report job
    has '^papillon report: rank 0: cannot read .*it is empty' err
    has '^papillon report: cannot read job: none of its files can be read' err
}

for kind in regions stat recording; do
    [[ $kind == recording ]] && extension=rec || extension=json
    echo "$kind"
    rm -rf job && mkdir job
    "test_$1" || fail "that was for the kind $kind"
done
