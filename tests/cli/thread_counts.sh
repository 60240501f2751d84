#!/bin/bash
# thread_counts.sh TEST BIN BUILD: each thread's share of the kernel's events, as counted from outside.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
PATH=$2:$PATH
build=$3
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

[[ -z ${SANITIZED:-} ]] || skip "a sanitizer has threads and work of its own"

# count EVENTS [PREFIX...]: a child with two threads that work for 480 ms each, by their own clocks.
count() {
    run 0 "${@:2}" papillon stat --per-thread -e "$1" --json result.json -- sh -c '"$0" split; true' "$build/record_workload"
    holds result.json '[.threads[].name] == ["sh", "record_workload", "record_workload", "record_workload"]'
    holds result.json '.threads[2:][].events[0].value | . > 4.6e8 and . < 5.4e8'
}

test_the_threads_add_up_to_the_total() {
    need_perf_events
    # The time-stamp counter is handled as a PMU's event is, and any guest has it.
    local events=perf::TASK-CLOCK,PAPI_TOT_CYC
    ! papillon stat -e msr/tsc/ -- true 2>/dev/null || events+=,msr/tsc/
    count $events
    holds result.json 'range(.events | length) as $i | ([.threads[].events[$i].value] | add) / .events[$i].value |
        . > 0.98 and . < 1.02'
    holds result.json '.threads[].events[] | .value >= 0 and (.flags - ["scaled"]) == []'
}

test_threads_are_found_where_perf_events_are_refused() {
    count perf::TASK-CLOCK "$build/contained"
}

"test_$1"
