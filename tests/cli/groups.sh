#!/bin/bash
# groups.sh TEST PROGRAMS BUILD: one test of metric groups.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and messages have backquotes
tests=$(realpath "$(dirname "$0")/..")
PATH=$2:$3:$PATH
# shellcheck source=tests/cli/machines.sh
source "$tests/cli/machines.sh"
steps=$((10 << 20)) # of the workload `data`

# measure LOOP OPTION...: leaves stat's result in result.json.
measure() {
    need_engine
    use_small_machine
    run 0 papillon stat --json result.json "${@:2}" -- groups_workload "$1"
}

# metric NAME VALUE ORIGIN: the value, a jq expression, must be met to within 1%.
metric() {
    holds result.json "def of(\$name): (.events + .resources)[] | select(.name == \$name).value;
        ($2) as \$expected | [.metrics[] | select(.name == \"$1\")] | length == 1 and (.[0] |
        (.value - \$expected | fabs) <= \$expected / 100 and ([.provenance] + .flags | join(\", \")) == \"$3\")"
}

test_summary_is_the_default() {
    measure data
    metric IPC "10 * $steps / of(\"PAPI_TOT_CYC\")" "estimated, perturbed"
    metric "processors busy" 'of("perf::TASK-CLOCK") / of("elapsed time")' "kernel, perturbed"
    has 'instructions/cycle +IPC +estimated, perturbed' err
}

test_cache_on_data() {
    measure data -g cache -e PAPI_L2_DCM,PAPI_L3_DCM,PAPI_L2_TCA
    metric "L1 data miss ratio" 20 modelled
    metric "L2 miss ratio" 50 modelled
    metric "L3 miss ratio" 100/3 modelled
    metric "L1 data misses" 60 modelled
    metric "L2 misses" 30 modelled
    metric "L2 data misses" 30 modelled
    metric "L3 misses" 10 modelled
    metric "L3 data misses" 10 modelled
}

test_cache_and_tlb_on_code() {
    measure code -g cache -g tlb -e PAPI_L1_ICM,PAPI_L2_DCM,PAPI_L3_DCM,PAPI_L3_TCA
    metric "L1 code misses" 50 modelled
    metric "code TLB misses" 50 modelled
    metric "L2 misses" 50 modelled
    metric "L3 misses" 50 modelled
    metric "L3 miss ratio" 100 modelled
    holds result.json '[.metrics[] | select(.name | test("(L2|L3) data|data TLB misses")).value < 1] == [true, true, true]'
}

test_branch() {
    measure branches -g branch
    metric "branch share" 37.5 counted
    metric "taken ratio" 75 counted
    metric "misprediction ratio" 25 modelled
    metric mispredictions 62.5 modelled
}

test_flops() {
    measure data -g flops --clean-time
    metric "flop rate" "4 * $steps / of(\"elapsed time\")" counted
    metric "flop rate of a processor" "4 * $steps / of(\"perf::TASK-CLOCK\")" counted
    metric "flops per instruction" 0.4 counted
    metric "double precision" 75 counted
    metric "arithmetic intensity" "4 / (0.1 * 64)" modelled
    metric "arithmetic intensity at L2" "4 / (0.3 * 64)" modelled
    holds result.json '.metrics[0].group == "flops"'
}

test_tlb() {
    measure pages -g tlb
    metric "data TLB miss ratio" 25/3 modelled
    metric "data TLB misses" 25 modelled
}

test_memory() {
    measure data -g memory --clean-time
    metric "load share" 20 counted
    metric "store share" 10 counted
    metric "L3 miss traffic" "$steps / 10 * 64 / 1e6" modelled
    metric "L3 miss bandwidth" "$steps / 10 * 64 / of(\"elapsed time\")" modelled
}

test_line_sizes_are_the_machines() {
    use_small_machine
    put_cache 3 3 Unified 2048 16 256
    printf 'format=1\n[events]\nn=faults\n[metrics]\nsum=n/n*(l1_line_size+l3_line_size)\n' >lines.group
    run 0 papillon stat -g lines.group --json result.json -- true
    metric sum 320 kernel
}

test_format_1_is_still_read_however_it_was_saved() {
    local file sample=$tests/groups/format_1.group
    cp "$sample" plain.group
    { printf '\xef\xbb\xbf' && sed 's/$/ \r/' "$sample"; } >windows.group
    sed 's/ /\xc2\xa0/g' "$sample" >pasted.group
    tr '\n' '\r' <"$sample" >returns.group
    sed -E 's/^/\t/; s/\[(events|metrics)\]/[ \U\1 ]/; s/format|faults/\U&/g; s/ += /=/; G' "$sample" >loose.group
    for file in *.group; do
        run 0 papillon stat -g "$file" --json result.json -- true
        metric doubled '2 * of("perf::PAGE-FAULTS")' kernel
        metric "minor share" '100 * of("perf::MINOR-FAULTS") / of("perf::PAGE-FAULTS")' kernel
        metric "fault rate" 'of("perf::PAGE-FAULTS") / of("elapsed time")' kernel
        metric "cycles a byte" 'of("PAPI_TOT_CYC") / of("peak memory")' estimated
    done
    run 0 papillon list --json plain.group
    holds out '.groups[0].explanation == "Two paragraphs, and # is no comment here.\n\nThe second."'
}

# own_group PATH DESCRIPTION
own_group() {
    mkdir -p "$(dirname "$1")"
    printf 'format = 1\ndescription = %s\n[events]\nfaults\n' "$2" >"$1"
}

test_the_first_folder_on_the_path_wins_then_the_users_then_the_shipped() {
    own_group .config/papillon/groups/cache.group user
    own_group .config/papillon/groups/mine.group user
    own_group first/mine.group first
    own_group second/mine.group second
    own_group second/other.group second
    run 0 env PAPILLON_GROUP_PATH=first::gone:second papillon list --json
    holds out '.groups | length == 12 and (map({(.name): .description}) | add |
        [.cache, .mine, .other] == ["user", "first", "second"])'
    has 'cannot read gone, which is in PAPILLON_GROUP_PATH' err
}

# refused TEXT MESSAGE
refused() {
    printf '%b' "$1" >bad.group
    run 2 papillon stat -g bad.group -- touch ran
    has "^papillon stat: bad.group$2" err
    [[ ! -e ran ]] || fail "the command ran"
}

test_a_bad_file_gets_its_name_the_line_and_the_cause() {
    local start='format = 1\n[events]\nn = faults\n'
    refused '' ': there is no \[events\] section'
    refused '\033[2J\n' ':1: expected `format = 1`.* not "\?\[2J"'
    refused '[events]\n' ':1: `format = 1` must come before'
    refused '\nformat = 2\n' ':2: this Papillon reads format 1, not "2"'
    refused '\xff\xfef\0o\0' ':1: .*UTF-16'
    refused "${start}[metric]\n" ':4: the sections are .* not \[metric\]'
    refused "${start}a b = faults\n" ':4: expected one event'
    refused "${start}m =\n" ':4: no event follows'
    refused "${start}elapsed_time = faults\n" ':4: the label elapsed_time is built in'
    refused "${start}[metrics]\r\n\r\nx = n / m\r\n" ':6: "m" is not a label'
    refused "${start}[metrics]\nx = (n + 1\n" ':5: .+'
    refused "${start}[metrics]\nx = n * 1,5\n" ':5: .+'
    refused "${start}[metrics]\nx [s = n\n" ':5: expected `NAME \[UNIT\] = FORMULA`'
    refused "${start}[metrics]\nx = 3\n" ':5: the formula uses nothing that is measured'
    refused "${start}[explanation]\nWords.\n[metrics]\n" ':6: \[explanation\] must be the last'
    refused "$start$(yes faults | head -200)" ':203: .* at most 200 events'
    refused "${start}[metrics]\n$(yes x=n | head -201)" ':205: .* at most 200 formulas'
    run 2 papillon stat -g /dev/zero -- true
    has '/dev/zero: .* at most 256 KB' err
    run 2 papillon stat -g absent.group -- true
    has 'absent.group: No such file' err
}

test_a_broken_group_spoils_no_other() {
    own_group .config/papillon/groups/broken.group broken
    echo '[oops]' >>.config/papillon/groups/broken.group
    run 0 papillon stat -e task-clock -- true
    has 'broken.group:5: the sections are' err
    has 'processors busy' err
}

test_two_meanings_of_a_name_are_told_apart() {
    printf 'format=1\n[events]\nt=task-clock\n[metrics]\nprocessors busy=7*t/t\n' >mine.group
    run 0 papillon stat -g mine.group --json result.json -- true
    holds result.json '[.metrics[].name] == ["processors busy", "processors busy (summary)"]'
    metric "processors busy" 7 kernel
}

test_a_misspelt_name_gets_the_nearest() {
    run 2 papillon stat -g cahce -- true
    has '^Did you mean cache\?' err
    run 2 papillon stat -e page-fautls -- true
    has '^Did you mean perf::PAGE-FAULTS\b' err
    run 2 papillon stat -e branch -- true
    has 'papillon stat -g branch' err
}

test_an_event_that_needs_a_pmu_is_refused() {
    run 2 papillon stat -e cycles:k -- true
    has 'cannot count cycles:k: .*needs hardware counters' err
    lacks '^Try' err
    run 2 papillon stat -e PAPI_RES_STL -- true
    lacks '^Try' err
}

test_generic_names_are_counted_as_their_presets() {
    echo 'EVENT,BOTH,DERIVED_ADD,branches,perf::INSTRUCTIONS' >events
    PAPI_USER_EVENTS_FILE=events measure data --per-thread \
        -e instructions,cycles,perf::BRANCHES,LLC-load-misses,BOTH,PAPI_BR_INS,PAPI_L3_LDM
    holds result.json "$(event perf::BRANCHES).value == $(event PAPI_BR_INS).value and
        $(event LLC-load-misses).value == $(event PAPI_L3_LDM).value and
        $(event BOTH).value == $(event instructions).value + $(event PAPI_BR_INS).value and
        [.events[:4][].provenance] == [\"counted\", \"estimated\", \"counted\", \"modelled\"]"
    metric IPC "10 * $steps / of(\"cycles\")" "estimated, perturbed"
    run 0 papillon report result.json
    has IPC
    run 0 papillon record -e branches -o branches.rec -- true
    has '"provenance":"counted"' branches.rec
}

test_the_last_level_is_the_second_where_there_is_no_third() {
    need_engine
    use_small_machine
    rm -r root/sys/devices/system/cpu/cpu0/cache/index3
    run 0 papillon stat -e cache-misses,PAPI_L2_TCM --json result.json -- true
    holds result.json '.events[0].value == .events[1].value and .events[0].value > 100'
}

test_a_regions_elapsed_cycles_are_not_taken_for_the_event() {
    echo '{"threads": {"0": {"regions": {"0": {"name": "a", "parent_region_id": "-1", "cycles": "9",
        "real_time_nsec": "4", "PAPI_TOT_INS": "5", "PAPI_BR_INS": "1"}}}}}' >regions.json
    run 0 papillon report regions.json
    has 'branch share'
    lacks IPC
}

"test_$1"
