#!/bin/bash
# doctor.sh TEST PROGRAMS BUILD: one test of `papillon doctor`.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and messages have backquotes
tests=$(realpath "$(dirname "$0")/..")
PATH=$2:$3:$PATH
# shellcheck source=tests/cli/machines.sh
source "$tests/cli/machines.sh"
export PAPILLON_SOURCE=auto

# examine [LAUNCHER]
examine() {
    run 0 "$@" papillon doctor --json
    same "$(<err)" ""
}

# finding NAME STATUS [DETAIL [CURE]]: the last two are patterns.
finding() {
    holds out "[.findings[] | select(.name == \"$1\")] | length == 1 and (.[0] |
        .status == \"$2\" and (.detail | test(\"${3:-}\")) and (.cure // \"\" | test(\"${4:-}\")))"
}

need_perf_events() {
    papi_command_line perf::CPU-MIGRATIONS >/dev/null 2>&1 || skip "events in the kernel cannot be counted here"
}

test_help_has_examples_and_bad_arguments_are_refused() {
    run 0 papillon doctor --help
    has '^  papillon doctor --json'
    run 2 papillon doctor extra
    run 1 env PAPILLON_SOURCE=bogus papillon doctor
    has 'PAPILLON_SOURCE must be auto, hardware or software' err
}

test_this_machine_is_as_other_programs_see_it() {
    examine
    holds out ".format == \"papillon-doctor\" and .format_version == 1 and (.machine |
        .processors == $(getconf _NPROCESSORS_ONLN) and .kernel == \"$(uname -r)\")"
    local status=missing
    ! PAPILLON_SOURCE=hardware papi_command_line perf::INSTRUCTIONS >/dev/null 2>&1 || status=works
    finding PMU "$status"
    holds out '[.findings[] | select(.status == "works" and .cure)] == []'
    holds out "([.machine.tlbs[].entries] | sort) ==
        ([$(papi_mem_info | awk '/Number of Entries/ { print $NF }' | paste -sd,)] | sort)"
    finding presets "$(jq -r '.findings[0].status' out)" "^$(papi_avail -a | grep -c '^PAPI_') of "
}

test_the_engine_is_tried_on_a_known_loop() {
    examine
    if [[ ${ENGINE:-ON} == ON ]]; then
        finding engine works "counted 200,000 instructions in a loop of 200,000"
    else
        finding engine missing "" "PAPILLON_ENGINE=ON"
    fi
}

test_another_machines_caches_are_shown() {
    use_small_machine
    run 0 papillon doctor
    has 'PAPILLON_SYSROOT is set'
    has '^  processor +Testium'
    has '^  L1 data cache +32 KB, 8 ways, lines of 64 B$'
    has '^  L2 unified cache +256 KB, 8 ways'
    has '^  L3 unified cache +2 MB, 16 ways'
    lacks '\x1b'
}

test_undescribed_caches_cannot_be_modelled() {
    need_engine
    use_bare_machine
    examine
    holds out '.machine.caches == []'
    finding "cache model" missing "^the kernel does not describe" /sys/devices/system/cpu
    finding "branch model" works
}

test_the_watchdog_and_tracefs_have_cures() {
    use_bare_machine
    put 1 proc/sys/kernel/nmi_watchdog
    examine
    finding "NMI watchdog" limited "" "sysctl kernel.nmi_watchdog=0"
    finding tracepoints missing "No such file" "mount -t tracefs"
    put 0 proc/sys/kernel/nmi_watchdog
    examine
    finding "NMI watchdog" works
}

test_a_pmu_is_found_and_slow_reads_have_a_cure() {
    use_fake_server
    put 0 sys/bus/event_source/devices/cpu/rdpmc
    run 0 papillon_on_fake_kernel doctor --json
    # The fake counts by its own clock, which stands still in the loop.
    finding PMU limited "too few" PAPILLON_SOURCE=software
    lacks "no PMU"
    finding presets works "^[0-9]+ of [0-9]+: [0-9]+ hardware$"
    finding perf_event_uncore works
    finding "user-space reads" missing "rdpmc is 0" "echo 1"
    PAPILLON_SOURCE=software run 0 papillon_on_fake_kernel doctor --json
    finding PMU limited "leaves it unused" "unset PAPILLON_SOURCE"
}

test_a_hosts_filter_is_found() {
    use_filtered_guest
    run 0 papillon_on_fake_kernel doctor --json
    finding "PMU filter" limited "filters 7 of .* such as PAPI_FP_OPS[.]" "bare-metal"
    unset FAKE_HOST_FILTERS
    run 0 papillon_on_fake_kernel doctor --json
    finding "PMU filter" works "none"
}

test_a_container_is_recognised_and_software_still_counts() {
    examine contained
    finding perf_event_open missing seccomp "Allow perf_event_open in the seccomp filter"
    finding PMU missing "" "First get perf_event_open"
    finding "kernel events" limited getrusage
    finding "kernel mode" missing
    finding "whole processors" missing
    finding "nominal frequency" works
    [[ ${ENGINE:-ON} != ON ]] || finding presets works counted
}

test_an_ordinary_user_gets_the_setting_that_would_allow_each_thing() {
    need_perf_events
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "kernel.perf_event_paranoid is not 2"
    use_ordinary_user
    examine
    finding perf_event_open works "paranoid is 2"
    finding "kernel events" works
    finding "kernel mode" missing "" "perf_event_paranoid=1, or run with CAP_PERFMON"
    finding "whole processors" missing "" "perf_event_paranoid=0, or run with CAP_PERFMON"
}

test_an_ordinary_user_in_a_container_is_not_sent_to_sysctl() {
    use_ordinary_user
    examine contained
    finding perf_event_open missing seccomp seccomp
    lacks 'paranoid='
}

test_an_unreadable_tracefs_needs_other_permissions() {
    use_bare_machine
    mkdir -p root/sys/kernel/tracing/events
    use_ordinary_user
    chmod 0 root/sys/kernel/tracing
    examine
    chmod 700 root/sys/kernel/tracing
    finding tracepoints missing "Permission denied" remount
}

test_a_setting_that_forbids_software_is_named() {
    PAPILLON_SOURCE=hardware examine contained
    finding presets missing "^0 of .*PAPILLON_SOURCE is hardware" "unset PAPILLON_SOURCE"
}

test_a_broken_group_is_named() {
    echo nonsense >broken.group
    PAPILLON_GROUP_PATH=. examine
    finding "metric group" missing "broken.group:1: "
}

"test_$1"
