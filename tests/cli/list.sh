#!/bin/bash
# list.sh TEST PROGRAMS BUILD: one test of `papillon list`.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and messages have backquotes
tests=$(realpath "$(dirname "$0")/..")
PATH=$2:$3:$PATH
# shellcheck source=tests/cli/machines.sh
source "$tests/cli/machines.sh"

test_help_has_examples_and_bad_arguments_are_refused() {
    run 0 papillon list --help
    has '^  papillon list miss'
    run 2 papillon list --bogus
    run 2 papillon list two words
    has 'unexpected argument `words`' err
}

# check_list [LAUNCHER]: papi_command_line must count what is listed as available, and nothing else.
check_list() {
    local name provenance
    run 0 "$@" papillon list --all --json
    mv out list.json
    holds list.json '(.events | map(.name) | length == (unique | length)) and
        all(.events[]; .available == has("provenance") and (.available or .reason != ""))'
    # A PMU has too many events to try them all.
    jq -r '.events | map(select(.kind != "native")) + map(select(.kind == "native"))[:20] | .[] |
        "\(.name) \(.provenance // "")"' list.json >rows
    (($(wc -l <rows) > 100)) || fail "too few events"
    while read -r name provenance; do
        if [[ $provenance ]]; then
            run 0 "$@" papi_command_line "$name"
            has "\\b$provenance\\b"
        elif "$@" papi_command_line "$name" >out 2>&1; then
            fail "$name counts, but is listed as unavailable"
        fi
    done <rows
    run 0 "$@" papillon list --json
    same "$(jq -c .events out)" "$(jq -c '.events | map(select(.available))' list.json)"
}

test_just_what_counts_is_listed() {
    PAPILLON_SOURCE=auto check_list
}

test_just_what_counts_in_a_container_is_listed() {
    PAPILLON_SOURCE=auto check_list contained
    holds list.json '.events | map({(.name): .provenance}) | add |
        .["perf::PAGE-FAULTS"] == "kernel" and .["perf::CPU-MIGRATIONS"] == null and .["perf::BUS-CYCLES"] == null'
}

test_an_ordinary_user_is_not_offered_what_needs_privilege() {
    (($(</proc/sys/kernel/perf_event_paranoid) >= 2)) || skip "anyone may count in the kernel here"
    use_ordinary_user
    run 0 papillon list
    has '^  perf::CONTEXT-SWITCHES +kernel '
    lacks 'CPU-MIGRATIONS'
    run 0 papillon list --all migrations
    has '^  perf::CPU-MIGRATIONS +unavailable '
}

test_a_pmus_events_are_listed_by_component() {
    use_fake_server
    run 0 papillon_on_fake_kernel list
    has '^  PAPI_TOT_INS +hardware '
    has '^  perf::CYCLES +hardware '
    lacks 'counted  |modelled  |CPU-CYCLES'
    has '^Native events of the component perf_event_uncore'
    has '^  uncore_imc\S*/cas_count_read/ +hardware '
    run 0 papillon_on_fake_kernel list --json perf_event_uncore
    holds out '.events | length > 0 and all(.component == "perf_event_uncore")'
}

# The runtime is looked for beside the library, which in ./command is the program itself.
copy_fake_command() {
    cp "$(command -v papillon_on_fake_kernel)" command
    ln -s "$(dirname "$(command -v papillon)")/../papillon" papillon
}

test_what_only_software_can_count_takes_the_run_there() {
    need_engine
    use_fake_server
    copy_fake_command
    export LIBPFM_FORCE_PMU=amd64_fam19h_zen3
    run 0 ./command stat -e PAPI_TOT_INS,PAPI_DP_OPS --json counts.json -- true
    has 'the PMU cannot count PAPI_DP_OPS, so this run is counted in software' err
    holds counts.json '[.events[].provenance] == ["counted", "counted"] and .events[0].value > 10000'
    run 0 ./command record -e PAPI_DP_OPS -o flops.rec -- true
    has 'counted in software' err
    has '"provenance":"counted"' flops.rec
    run 2 ./command stat -e PAPI_DP_OPS,r00c0 -- true
    has 'cannot count r00c0: .*since the PMU cannot count PAPI_DP_OPS.*separate runs' err
    run 2 ./command stat -e PAPI_TOT_INS,PAPI_BRU_IDL -- true
    has 'PAPI_BRU_IDL has no definition for the PMU of AMD Zen 3' err
    PAPILLON_SOURCE=hardware run 2 ./command stat -e PAPI_DP_OPS -- true
    has 'cannot be counted on AMD Zen 3' err

    # A group stays on a PMU that gives some of its metrics.
    run 0 ./command stat -g flops --json counts.json -- true
    holds counts.json "$(event PAPI_FP_OPS).provenance == \"hardware\" and
        [.unavailable[].name] == [\"PAPI_DP_OPS\", \"PAPI_SP_OPS\"]"
    LIBPFM_FORCE_PMU=hsw run 0 ./command stat -g flops --json counts.json -- true
    holds counts.json "$(event PAPI_FP_OPS).provenance == \"counted\" and .unavailable == []"
}

test_the_top_down_group_needs_a_pmu_that_has_the_method() {
    use_fake_server
    PAPILLON_SOURCE=software run 2 papillon_on_fake_kernel stat -g topdown -- true
    has 'the top-down method needs hardware counters' err
    LIBPFM_FORCE_PMU=amd64_fam19h_zen3 run 2 papillon_on_fake_kernel stat -g topdown -- true
    has 'the top-down method has no definition for the PMU of AMD Zen 3' err
    export LIBPFM_FORCE_PMU=amd64_fam19h_zen4 FAKE_SIX_COUNTERS=1
    run 2 papillon_on_fake_kernel stat -e topdown:::TOPDOWN_RETIRING_PERC -- true
    has '-g topdown' err
    run 0 papillon_on_fake_kernel stat -g topdown --json counts.json -- true
    holds counts.json '(.events | length == 6 and all(.provenance == "hardware")) and .unavailable == []'
    # The fake kernel counts each event at its code's low byte plus one.
    holds counts.json '.metrics[] | select(.name == "retiring").value - 100 * 194 / 6 | fabs < 0.01'
}

test_filtered_events_are_listed_and_counted_in_software() {
    need_engine
    use_filtered_guest
    run 0 papillon_on_fake_kernel list PAPI_
    has '^  PAPI_TOT_INS +hardware '
    has '^  PAPI_DP_OPS +counted '
    has 'host filters'
    printf 'format = 1\n[events]\nPAPI_TOT_INS\nPAPI_RES_STL\nPAPI_DP_OPS\n' >mine.group
    run 0 papillon_on_fake_kernel list --json ./mine.group
    holds out '[.groups[0].events[].provenance] == ["counted", null, "counted"]'

    copy_fake_command
    # shellcheck disable=SC2016 # it is the command's variable
    run 0 ./command stat -g ./mine.group --json counts.json -- \
        sh -c 'echo "${PAPILLON_SOURCE-unset}"'
    same "$(<out)" "${PAPILLON_SOURCE-unset}"
    holds counts.json '[.events[] | [.name, .provenance]] == [["PAPI_TOT_INS", "counted"], ["PAPI_DP_OPS", "counted"]] and
        .events[0].value > 10000 and (.unavailable[0].reason | contains("host filters PAPI_DP_OPS"))'
    run 2 ./command stat -e r00c0,PAPI_DP_OPS -- true
    has 'separate runs' err
    run 0 ./command record -e PAPI_DP_OPS -o flops.rec -- true
    has '"provenance":"counted"' flops.rec
}

test_hundreds_of_native_events_are_shown_only_on_request() {
    use_fake_server
    run 0 papillon_on_fake_kernel doctor
    grep -qP '^  libpfm +works' out || skip "there is no libpfm"
    run 0 papillon_on_fake_kernel list
    has 'There are \d+. `papillon list perf_event` shows them'
    lacks INST_RETIRED
    run 0 papillon_on_fake_kernel list perf_event
    has '^  \S*INST_RETIRED\S* +hardware '
    has '^  \S*MEM_LOAD_RETIRED:L3_MISS +hardware '
    run 1 papillon_on_fake_kernel list INST_RETRIED
    has '^Did you mean \S*INST_RETIRED' err
    run 1 papillon_on_fake_kernel list skx::MEM_LOAD_RETRIED
    has '^Did you mean skx::MEM_LOAD_RETIRED\b(?! \()' err
    run 1 papillon_on_fake_kernel list MEM_LOAD_RETIRED:L3_MSIS
    has '^Did you mean \S*MEM_LOAD_RETIRED:L3_MISS\b(?! \()' err
}

test_a_word_searches_names_aliases_descriptions_and_components() {
    run 0 papillon list ' Total CYCLES '
    has '^  PAPI_TOT_CYC +estimated +Total cycles'
    has 'measured speed'
    lacks 'PAGE-FAULTS|\x1b'
    run 0 papillon list --json perf::cs
    holds out '[.events[].name] == ["perf::CONTEXT-SWITCHES"]'
    run 0 papillon list --json perf_event
    holds out 'any(.events[]; .name == "perf::TASK-CLOCK" and .component == "perf_event" and .unit == "ns")'
    run 0 papillon list PAPI_RES_STL
    has 'unavailable'
    has 'needs hardware counters'
}

test_no_match_fails_with_the_nearest_names() {
    run 1 papillon list PAPI_TOT_CYK
    has '^Did you mean PAPI_TOT_CYC\b' err
    run 1 papillon list summry
    has '^Did you mean summary\?' err
}

test_users_events_are_listed() {
    echo 'EVENT,ALL_FAULTS,DERIVED_ADD,perf::MINOR-FAULTS,perf::MAJOR-FAULTS,LDESC,"Both kinds"' >events
    run 0 env PAPI_USER_EVENTS_FILE=events papillon list
    has '^User-defined events'
    has '^  ALL_FAULTS +kernel +Both kinds'
}

test_a_group_shows_what_this_machine_lacks() {
    need_engine
    use_small_machine
    rm -r root/sys/devices/system/cpu/cpu0/cache/index3
    run 0 papillon list
    lacks '^  PAPI_L3_'
    has '^  PAPI_L2_TCM +modelled'
    run 0 papillon list flops
    has 'missing here: PAPI_L3_TCM$'
    has 'PAPI_L3_TCM +unavailable: .*no level 3 cache'
    has '^  flops per instruction = flops / instructions'
}

test_a_groups_file_is_checked() {
    printf 'format = 1\ndescription = \033[2J\n[events]\nPAPI_TOT_CYK\n' >mine
    run 0 papillon list ./mine
    has 'PAPI_TOT_CYK +unavailable: there is no event named'
    has 'Did you mean PAPI_TOT_CYC\b'
    lacks '\x1b'
    echo '[oops]' >>mine
    run 2 papillon list ./mine
    has './mine:5: ' err
}

"test_$1"
