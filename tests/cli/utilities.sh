#!/bin/bash
# utilities.sh BIN PLUGIN: runs the utilities as scripts do. Each function named test_* is one test.
# shellcheck disable=SC2317 # the tests are called by name
bin=$1
plugin=$2
PATH=$bin:$PATH
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

field() { sed -n "s/^$1 *: //p" out; }
can_count() { papi_command_line "$1" &>/dev/null; }

test_all_fourteen_give_help_and_refuse_bad_flags() {
    local programs=("$bin"/papi_*[!.]??)
    same "${#programs[@]}" 14
    for program in "${programs[@]}"; do
        run 0 "$program" -h
        has "^Usage: ${program##*/} "
        run 2 "$program" --no-such-flag
        has no-such-flag err
        same "$(<out)" ""
    done
}

test_bad_arguments_are_refused_by_name() {
    local status culprit words
    while read -r status culprit words; do
        # shellcheck disable=SC2086
        run "$status" $words
        has "$culprit" err
    done <<'END'
2 stray papi_version stray
2 requires papi_avail -e
2 12x papi_cost -t 12x
2 `0` papi_cost -b 0
2 -5 papi_cost -t -5
2 99999999999999999999 papi_cost -t 99999999999999999999
2 minimum papi_multiplex_cost -m 3 -x 2
2 nothing papi_multiplex_cost -k -s
2 PRESET papi_event_chooser
2 PRESET papi_event_chooser BOTH
2 99 papi_xml_event_info -c 99
2 event papi_command_line
1 NO_SUCH papi_avail -e NO_SUCH
1 NO_SUCH papi_native_avail -e NO_SUCH
1 NO_SUCH papi_event_chooser PRESET NO_SUCH
1 NO_SUCH papi_xml_event_info NO_SUCH
1 PAPILLON_SOURCE env PAPILLON_SOURCE=guess papi_avail
END
}

test_a_failed_write_is_a_failure() {
    for program in papi_version papi_avail papi_decode; do
        ! "$program" >/dev/full 2>err || fail "$program did not notice"
        has 'cannot write' err
    done
}

test_version_and_error_codes() {
    run 0 papi_version
    same "$(<out)" "PAPI Version: 7.2.0.0"
    run 0 papi_error_codes
    has '^Error code   -7: Event does not exist$'
    same "$(grep -c '^Error code' out)" 29
}

test_avail_rows_add_up_and_have_provenance() {
    run 0 papi_avail
    same "$(field 'Operating system')" "$(uname -sr)"
    same "$(grep -c '^PAPI_' out)" 110
    has '^PAPI_TOT_CYC 0x8000003b  Yes   No   .* \(estimated\)$'
    has '^PAPI_FPU_IDL 0x80000012  No    No   [^(]*$'
    local names
    names=$(awk '/^PAPI_/ && $3 == "Yes" { print $1 }' out)
    has "^Of 110 possible events, $(wc -l <<<"$names") are available"
    for flag in -a --check; do
        run 0 papi_avail "$flag"
        same "$(awk '/^PAPI_.*\((counted|modelled|estimated|kernel)\)$/ { print $1 }' out)" "$names"
    done
}

test_avail_filters_combine() {
    run 0 papi_avail --br --tlb
    has '^PAPI_BR_INS '
    has '^PAPI_TLB_DM '
    lacks '^PAPI_L1_DCM '
}

test_avail_details_give_the_reason() {
    run 0 papi_avail -e papi_fpu_idl
    has '^Event Code: +0x80000012$'
    has "^Developer's Notes: +\|unavailable: .+\|$"
    has 'PAPI_FPU_IDL is NOT available'
    run 0 papi_avail -a -d
    has '^PAPI_TOT_CYC\t0x8000003b\t1\t\|'
    has '^ \|estimated'
}

test_native_avail_filters_and_counts() {
    run 0 papi_native_avail -i CLOCK -x CPU --noqual --check
    has '^\| perf::TASK-CLOCK +\|$'
    has '^\|     Provenance: kernel +\|$'
    lacks 'CPU-CLOCK +\|$|FAULTS|^\|     :'
    same "$(field 'Total events reported')" "$(grep -c '^| [^ ]' out)"
    same "$(awk '/^\|/ { print length }' out | sort -u)" 80
    run 0 papi_native_avail -e perf::PAGE-FAULTS
    has '^Event name:     perf::PAGE-FAULTS$'
    has '^Provenance:     kernel'
}

test_native_avail_lists_the_events_of_a_library() {
    cp "$plugin" here.so
    run 0 papi_native_avail -sde here.so -i sde:::
    has '^\| sde:::Solver::steps +\|$'
    has '^\|  +Steps taken +\|$'
    same "$(field 'Total events reported')" 1
    run 1 papi_native_avail -sde missing.so
    has missing.so err
    run 1 papi_native_avail -sde libm.so.6
    has papi_sde_hook_list_events err
}

test_component_avail_lists_the_processor_as_active() {
    run 0 papi_avail -a
    local presets
    presets=$(grep -c '^PAPI_' out)
    run 0 papi_component_avail -d
    sed -n '/^Active components:/,$p' out >active
    has '^Name:   perf_event  ' active
    has "Native: \d+, Preset: $presets, Counters: \d+" active
}

test_the_machine_agrees_with_the_kernel() {
    local cache=/sys/devices/system/cpu/cpu0/cache/index0
    run 0 papi_hardware_avail
    same "$(field 'Numa Node [0-9]* Threads' | wc -w)" "$(getconf _NPROCESSORS_ONLN)"
    if [[ ! -r $cache/size || $(<"$cache"/type) != Data ]]; then
        echo "skipped: the kernel does not describe the level 1 data cache"
        return
    fi
    has "^L1d Cache +: Size/LineSize/Lines/Assoc $(<"$cache"/size)B/$(<"$cache"/coherency_line_size)B/"
    run 0 papi_mem_info
    same "$(grep -A1 '^L1 Data Cache:' out | awk '/Total size/ { print $3 "K" }')" "$(<"$cache"/size)"
}

test_hardware_avail_passes_over_offline_processors() {
    local cpus=root/sys/devices/system/cpu node=root/sys/devices/system/node/node0
    mkdir -p root/proc "$cpus" "$node"
    printf 'processor : %d\nvendor_id : GenuineIntel\n\n' 0 5 >root/proc/cpuinfo
    echo 0,5 | tee "$cpus/online" >"$node/cpulist"
    echo 0 >"$node/../online"
    echo 'Node 0 MemTotal: 2048 kB' >"$node/meminfo"
    run 0 env PAPILLON_SYSROOT="$PWD/root" papi_hardware_avail
    same "$(field 'Numa Node 0 Threads')" "0 5 "
    same "$(field 'Numa Node 0 Memory')" 2MB
}

test_hardware_avail_agrees_with_the_banner_on_an_uneven_machine() {
    local cpus=root/sys/devices/system/cpu siblings=(0-1 0-1 2) threads
    mkdir -p root/proc
    echo "MemTotal: 2048 kB" >root/proc/meminfo
    for cpu in 0 1 2; do
        mkdir -p "$cpus/cpu$cpu/topology"
        printf 'processor : %d\nvendor_id : GenuineIntel\n\n' "$cpu" >>root/proc/cpuinfo
        echo "${siblings[cpu]}" | tee "$cpus/cpu$cpu/topology/core_cpus_list" >"$cpus/cpu$cpu/topology/thread_siblings_list"
        echo 0-2 | tee "$cpus/online" "$cpus/cpu$cpu/topology/package_cpus_list" >"$cpus/cpu$cpu/topology/core_siblings_list"
    done
    run 0 env PAPILLON_SYSROOT="$PWD/root" papi_component_avail
    threads=$(field 'SMT threads per core')
    run 0 env PAPILLON_SYSROOT="$PWD/root" papi_hardware_avail
    same "$(field 'SMT threads per core') $threads" "2 2"
}

test_user_events_are_listed_after_the_presets() {
    echo 'EVENT,ALL_FAULTS,DERIVED_ADD,perf::MINOR-FAULTS,perf::MAJOR-FAULTS,LDESC,"Both kinds"' >events
    export PAPI_USER_EVENTS_FILE=$PWD/events
    run 0 papi_avail -a
    has '^  User Defined Events$'
    has '^ALL_FAULTS   0xc0000000  Yes  Both kinds \(kernel\)$'
    run 0 papi_avail -e ALL_FAULTS
    has '^ Native Code\[1\]: 0x4\w+ \|perf::MAJOR-FAULTS\|$'
}

test_command_line_counts_what_it_can_and_fails_for_the_rest() {
    run 1 papi_command_line NO_SUCH perf::PAGE-FAULTS PAPI_FPU_IDL perf::TASK-CLOCK
    has '^Failed adding: NO_SUCH$'
    has '^because: Event does not exist: .*NO_SUCH'
    has '^Failed adding: PAPI_FPU_IDL$'
    has '^Successfully added: perf::PAGE-FAULTS \(kernel\)$'
    has '^perf::TASK-CLOCK : \t[1-9]\d* $'
    # Its 8 MB take from 4 huge pages to 2,048 small ones, and a sanitizer adds its own.
    local faults
    faults=$(awk '/^perf::PAGE-FAULTS/ { print $NF }' out)
    ((faults >= 4 && faults < 200000)) || fail "$faults page faults"
    run 0 papi_command_line -x perf::TASK-CLOCK
    has ' : \t0X[0-9A-F]+$'
    run 0 papi_command_line -u perf::TASK-CLOCK
    has ' : \t\d+\(u\)$'
}

test_command_line_flags_what_the_engine_perturbs() {
    if ! can_count PAPI_BR_CN; then
        echo "skipped: this build has no engine"
        return
    fi
    run 0 papi_command_line PAPI_TOT_CYC PAPI_BR_CN
    has '^Successfully added: PAPI_TOT_CYC \(estimated, perturbed\)$'
    has '^Successfully added: PAPI_BR_CN \(counted\)$'
    has '^PAPI_BR_CN : \t\d{7,} $'
}

test_clockres_reports_four_clocks() {
    run 0 papi_clockres
    same "$(grep -cP '^PAPI_get_(real|virt)_(cyc|usec) : +[0-9.]+ +<? *[0-9.]+$' out)" 4
}

test_cost_histograms_hold_every_round() {
    run 0 papi_cost -t 50 -d -b 4 -p -s
    has '^Event 1: PAPI_TOT_CYC \(estimated\)$'
    has '^Total cost for PAPI_start/stop \(2 counters\) over 50 iterations$'
    local tests
    tests=$(grep -c '^Total cost' out)
    ((tests >= 6)) || fail "only $tests tests"
    same "$(grep -cP '^ *\d+:\**$' out)" $((4 * tests))
    same "$(tr -cd '*' <out | wc -c)" $((50 * tests))
    # Of 50 values, the 99th percentile is the greatest.
    has '^max (cycles   |ns       ): \d+$'
    same "$(field '99% [a-z]*')" "$(field 'max [a-z]*')"
}

test_multiplex_cost_writes_a_row_for_each_size() {
    run 0 papi_multiplex_cost -m 2 --max 3 -t 10 -k
    for call in startstop read read_ts accum reset; do
        same "$(awk '!/^#/ { print $1, NF, $2, ($6 <= $8 && $8 <= $7) }' "papi_$call.dat" | xargs)" \
            "2 9 NaN 1 3 9 NaN 1"
    done
    rm papi_read.dat
    mkdir papi_read.dat
    run 1 papi_multiplex_cost -x 1 -t 10
    has 'cannot create papi_read.dat' err
}

test_decode_has_a_row_for_each_preset() {
    run 0 papi_decode
    same "$(grep -c '^PAPI_' out)" 110
    has '^PAPI_FPU_IDL,NOT_DERIVED,,"[^"]+","[^"]+","unavailable: .+"$'
    run 0 papi_decode -a
    has '^PAPI_TOT_CYC,NOT_DERIVED,,"[^"]+","[^"]+","estimated",.'
    lacks unavailable
}

test_chooser_leaves_out_what_is_in_the_set() {
    run 0 papi_event_chooser PRESET perf::TASK-CLOCK
    has '^PAPI_TOT_CYC 0x8000003b  No   .*\(estimated\)$'
    same "$(field 'Total events reported')" "$(grep -c '^PAPI_' out)"
    run 0 papi_event_chooser preset PAPI_TOT_CYC
    lacks '^PAPI_TOT_CYC'
    run 0 papi_event_chooser NATIVE perf::TASK-CLOCK
    has '^perf::PAGE-FAULTS\t0x4'
    lacks '^perf::TASK-CLOCK\t'
}

test_xml_lists_what_is_asked_for() {
    run 0 papi_xml_event_info -p -c 0
    has '<event index="59" name="PAPI_TOT_CYC" desc="[^"]+" provenance="estimated">'
    lacks 'NATIVE|PAPI_FPU_IDL|<component index="1"'
    run 0 papi_xml_event_info -n
    has 'name="perf::TASK-CLOCK" .*provenance="kernel">'
    lacks PRESET
}

test_xml_keeps_any_text_as_text() {
    mkdir -p root/proc
    printf 'processor : 0\nvendor_id : GenuineIntel\nmodel name : <a b="&">\xc3\xa9\xff\x01z\n' >root/proc/cpuinfo
    run 0 env PAPILLON_SYSROOT="$PWD/root" papi_xml_event_info -p
    has '<model string="&lt;a b=&quot;&amp;&quot;&gt;&#xe9;&#xfffd;&#xfffd;z"/>'
}

status=0
for test in $(compgen -A function test_); do
    mkdir "$test"
    if (cd "$test" && "$test"); then
        echo "passed: $test"
    else
        echo "FAILED: $test"
        status=1
    fi
done
exit "$status"
