#!/bin/bash
# node.sh TEST BIN BUILD: the node's events in `papillon stat` and `papillon report`.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
PATH=$2:$PATH
build=$3
# shellcheck source=tests/cli/machines.sh
source "$(dirname "$0")/machines.sh"

zones=sys/class/powercap

metric() { echo "(.metrics[] | select(.name == \"$1\"))"; }
value() { echo "(.regions[0].values[] | select(.name == \"$1\"))"; }

# put_zone NUMBER NAME ENERGY
put_zone() {
    put "$2" "$zones/intel-rapl:$1/name"
    put "$3" "$zones/intel-rapl:$1/energy_uj"
    put 262143328849 "$zones/intel-rapl:$1/max_energy_range_uj"
}

use_two_sockets() {
    use_bare_machine
    put_zone 0 package-0 262142328850
    put_zone 0:0 dram 0
    put_zone 1 package-1 5
}

# spend ZONE ENERGY: a command that changes the zone's counter at one stroke.
spend() {
    echo "$2" >"spent-$1"
    echo "mv spent-$1 root/$zones/intel-rapl:$1/energy_uj;"
}

test_io_is_that_of_the_command_and_its_children() {
    local copy='dd if=/dev/zero of=/dev/null bs=1000 count=3000 status=none'
    run 0 papillon stat -g io --json result.json -- sh -c "$copy; $copy"
    holds result.json "$(event io:::wchar) | .value == 6000000 and .unit == \"bytes\" and
        .provenance == \"kernel\" and .flags == [] and .scope == \"process\""
    holds result.json "$(event io:::syscw).value == 6000 and $(metric 'mean write').value == 1000"
    holds result.json "$(event io:::rchar).value | . >= 6000000 and . < 6100000"
}

test_io_leaves_out_what_stat_itself_prints() {
    run 0 papillon stat -e io:::wchar,mem:::pss --interval 10 --json result.json -- \
        sh -c 'printf abc; sleep 0.1; printf de'
    holds result.json "$(event io:::wchar).value == 5 and
        ([.intervals[] | $(event io:::wchar).value] | add == 5)"
}

test_an_ordinary_user_gets_io_too() {
    use_ordinary_user
    run 0 papillon stat -e io:::wchar --json - -- sh -c 'printf abc >/dev/null'
    holds out "$(event io:::wchar).value == 3"
}

test_io_and_instructions_are_counted_together() {
    need_engine
    run 0 papillon stat -e PAPI_TOT_INS,io:::wchar --json result.json -- printf abc
    holds result.json "$(event io:::wchar) | .value == 3 and .flags == [\"perturbed\"]"
    holds result.json "$(event PAPI_TOT_INS).value > 1000"
}

test_appio_is_the_sum_over_threads_and_children() {
    local copy='dd if=/dev/zero of=/dev/null bs=1000 count=3000 status=none'
    run 0 papillon stat -e 'appio:::*,io:::rchar,io:::syscr' --json result.json -- sh -c "$copy; $copy"
    holds result.json "$(event appio:::WRITE_BYTES).value == 6000000 and $(event appio:::WRITE_CALLS).value == 6000"
    holds result.json "$(event appio:::READ_BYTES).value == $(event io:::rchar).value and
        $(event appio:::READ_CALLS).value == $(event io:::syscr).value"
}

# The runtime loads each program, and the children pass their translations on in a file.
test_io_is_the_same_under_the_engine() {
    [[ -z $SANITIZED ]] || skip "a sanitizer reads too"
    need_engine
    printf '#!/bin/sh\nfor i in 1 2 3; do /bin/echo ab; done >/dev/null\n' >script && chmod +x script
    run 0 papillon stat -e 'appio:::*' --json native.json -- ./script
    run 0 papillon stat -e 'appio:::*,PAPI_TOT_INS' --interval 10 --json engine.json -- ./script
    holds native.json "$(event appio:::WRITE_BYTES).value == 9"
    holds engine.json "[.events[:4][].value] == $(jq -c '[.events[].value]' native.json)"
    run 0 papillon stat -e 'appio:::*,PAPI_TOT_CYC' --per-thread --json threads.json -- ./script
    holds threads.json "[.events[:4][].value] == $(jq -c '[.events[].value]' native.json)"
    holds engine.json "[.intervals[] | $(event appio:::READ_BYTES).value] as \$parts |
        (\$parts | min >= 0) and (\$parts | add) == $(event appio:::READ_BYTES).value"
}

test_a_region_has_its_own_threads_io() {
    [[ -z $SANITIZED ]] || skip "a sanitizer writes too"
    PAPI_EVENTS=appio:::WRITE_BYTES,appio:::READ_CALLS,mem:::resident run 0 "$build/node_regions" 'echo abc'
    run 0 papillon report papi_hl_output --json report.json
    holds report.json "$(value appio:::WRITE_BYTES) | [.value, .min, .max, .flags] == [1000, 0, 1000, []]"
    holds report.json "$(value appio:::READ_CALLS).value == 0"
}

# The command frees its memory once an interval has shown it.
test_memory_is_the_greatest_reading_of_any_process() {
    [[ -z $SANITIZED ]] || skip "a sanitizer's shadow memory would be counted"
    mkfifo told
    for mode in holding holding_without_main; do
        run 0 papillon stat -e mem:::pss,mem:::size,mem:::resident,mem:::high_water_mark --interval 20 \
            --json result.json -- bash -c '
            "$0" "$1" 100 <told | {
                exec 3>told
                read -r
                seen=$(grep -c mem:::pss err)
                until (($(grep -c mem:::pss err) > seen + 1)); do sleep 0.02; done
            }' "$build/stat_workload" $mode
        holds result.json '(.events | length == 4) and all(.events[];
            .value > 102400 and .unit == "KB" and .flags == ["greatest reading"])'
        holds result.json "[.intervals[] | $(event mem:::pss).value] | max > 102400 and max < 110000"
    done
    has 'mem:::pss +kernel, greatest reading' err
}

test_a_process_that_is_not_waited_for_is_missed_openly() {
    need_perf_events
    mkfifo ended
    run 0 papillon stat -e io:::wchar --json result.json -- \
        sh -c '("$0" turns 1000000000 >ended &); cat ended' "$build/stat_workload"
    holds result.json '.events[0].flags == ["incomplete"] and (.problems[0] | test("did not wait"))'
}

test_energy_is_summed_over_sockets_and_across_a_wrap() {
    use_two_sockets
    run 0 papillon stat -g energy --json result.json -- \
        sh -c "$(spend 0 2000000) $(spend 1 4000005) $(spend 0:0 500000)"
    holds result.json "$(event rapl:::PACKAGE_ENERGY:PACKAGE0) | .value == 3000000000 and .scope == \"node\""
    holds result.json "$(metric 'package energy').value == 7 and $(metric 'memory energy').value == 0.5"
    holds result.json "$(metric 'package power').value * ([.events[] | select(.name | contains(\"PACKAGE_ENERGY\")).span_ns] | add / 2) /
        1e9 - 7 | fabs < 1e-6"
    holds result.json 'all(.events[], .metrics[]; .flags == ["shared"])'
}

test_energy_of_only_some_sockets_is_incomplete() {
    use_two_sockets
    run 0 papillon stat -e rapl:::PACKAGE_ENERGY:PACKAGE0 --json result.json -- true
    holds result.json "$(metric 'package energy').flags == [\"incomplete\", \"shared\"]"
    run 0 papillon report result.json
    has 'package energy \(of those counted\)'
    run 0 papillon stat -g energy --json result.json -- rm -r root/$zones/intel-rapl:1
    holds result.json "$(metric 'package energy').flags == [\"incomplete\", \"shared\"]"
}

test_an_event_that_some_runs_lack_has_no_mean() {
    use_two_sockets
    run 0 papillon stat -r 3 -e powercap:::ENERGY_UJ:ZONE1 --json result.json -- \
        sh -c "[ -e ran ] && rm -rf root/$zones/intel-rapl:1; touch ran"
    holds result.json '.runs == 3 and .events == [] and .unavailable != []'
}

test_energy_says_why_it_is_missing() {
    use_bare_machine
    run 2 papillon stat -g energy -- true
    has 'has no RAPL zone' err
    run 0 papillon list energy
    has 'has no RAPL zone'
}

test_a_device_that_goes_costs_only_its_own_count() {
    use_two_sockets
    run 0 papillon stat -e 'RAPL:::package_energy:*' --json result.json -- \
        sh -c "rm -r root/$zones/intel-rapl:0; $(spend 1 6)"
    holds result.json '[.events[].value] == [1000] and (.unavailable[0] |
        .name == "rapl:::PACKAGE_ENERGY:PACKAGE0" and (.reason | test("has gone")))'
}

test_a_device_that_goes_costs_regions_only_its_own_values() {
    use_two_sockets
    PAPI_EVENTS='rapl:::PACKAGE_ENERGY:*,io:::wchar' run 0 "$build/node_regions" "rm -r root/$zones/intel-rapl:0; $(spend 1 6)"
    run 0 papillon report papi_hl_output --json report.json
    holds report.json ".regions[0].calls == 2 and $(value rapl:::PACKAGE_ENERGY:PACKAGE1).value == 1000 and
        ([.regions[0].values[].name | select(endswith(\"PACKAGE0\"))] == [])"
}

test_a_temperature_is_its_greatest_reading() {
    use_bare_machine
    put 40000 sys/class/hwmon/hwmon0/temp1_input
    echo 55000 >hotter
    run 0 papillon stat -e 'coretemp:::*' --json result.json -- mv hotter root/sys/class/hwmon/hwmon0/temp1_input
    holds result.json '.events[0] | .value == 55000 and .flags == ["shared", "greatest reading"] and .unit == "millidegrees C"'
}

test_a_pattern_that_matches_nothing_is_refused() {
    run 2 papillon stat -e 'net:::*:nothing' -- true
    has 'matches no event' err
}

test_a_report_counts_what_is_shared_once() {
    [[ -z $SANITIZED ]] || skip "a sanitizer writes and takes memory too"
    use_two_sockets
    export PAPI_EVENTS=io:::wchar,mem:::resident,powercap:::ENERGY_UJ:ZONE1 PMI_SIZE=3 PMI_JOBID=1
    for rank in 0 1 2; do
        put 0 $zones/intel-rapl:1/energy_uj
        PMI_RANK=$rank run 0 "$build/node_regions" "$(spend 1 $((70 + rank)))"
    done
    jq '.papillon.host = "other"' papi_hl_output/rank_000002.json >moved
    mv moved papi_hl_output/rank_000002.json
    run 0 papillon report papi_hl_output --json report.json
    holds report.json "$(value io:::wchar) | .value == 3 * 1000 and .flags == [\"at least\"]"
    holds report.json "$(value powercap:::ENERGY_UJ:ZONE1) | .value == 71 + 72 and .scope == \"node\""
    holds report.json "$(value mem:::resident) | .value > 32768 and .value < 45000 and .summed == false"
    run 0 papillon report papi_hl_output
    has 'ZONE1 +143 .*kernel, shared, at least'
}

test_ranks_of_stat_on_one_node_share_its_energy() {
    use_two_sockets
    for rank in 0 1; do
        put 0 $zones/intel-rapl:1/energy_uj
        PMI_RANK=$rank PMI_SIZE=2 PMI_JOBID=1 run 0 papillon stat --json job \
            -e powercap:::ENERGY_UJ:ZONE1,io:::wchar,mem:::high_water_mark -- sh -c "$(spend 1 9) printf ab"
    done
    run 0 papillon report job --json report.json
    holds report.json "$(value powercap:::ENERGY_UJ:ZONE1).value == 9 and $(value io:::wchar).value == 4 and
        $(value mem:::high_water_mark).summed == false"
}

"test_$1"
