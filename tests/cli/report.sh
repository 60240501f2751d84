#!/bin/bash
# report.sh TEST BIN BUILD: `papillon report` on regions and results of stat, and PAPI's script over it.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give jq its own variables
PATH=$2:$PATH
build=$3
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/cli/harness.sh
source "$here/harness.sh"
# shellcheck source=tests/cli/report/files.sh
source "$here/report/files.sh"

three_ranks() { for rank in 0 1 2; do rank_file job $rank 3 "[[call(\"a\"; 100 * ($rank + 1))]]"; done; }
writer() { run "$1" papi_hl_output_writer.py "${@:2}"; }

test_shows_a_real_programs_tree_in_order() {
    need_engine
    PAPI_EVENTS=PAPI_TOT_INS run 0 "$build/report_phases" 1000000
    report .
    reported '[.regions[] | [.path, .calls, .thread_count]] ==
        [[["step"], 2, 2], [["step", "solve"], 6, 2], [["step", "halo"], 2, 2], [["output"], 1, 1]]'
    reported '.regions[1] | instructions | .provenance == "counted" and .value == .min + .max and
        (.max / .min - 3 | fabs) < 0.001 and (.imbalance - 0.5 | fabs) < 0.001'
    run 0 papillon report papi_hl_output
    has '^  solve: 6 calls, 2 threads$'
    has '^    PAPI_TOT_INS .* threads .* 50\.0%  counted$'
    has '^    real_time_nsec .* kernel, perturbed$'
    lacks '\x1b'
}

test_folded_calls_give_the_same_totals() {
    need_engine
    for limit in 1000 3 0; do
        PAPILLON_REGION_RECORDS=$limit PAPI_EVENTS=PAPI_TOT_INS run 0 "$build/report_phases" 1000
        report papi_hl_output
        jq -c "$definitions"'[.regions[] | [.path, .calls, instructions.value]]' report.json >"totals$limit"
    done
    holds papi_hl_output/rank_*.json '.papillon.format_version == 2'
    same "$(<totals3)" "$(<totals1000)"
    same "$(<totals0)" "$(<totals1000)"
}

test_gives_statistics_over_threads_and_ranks() {
    rank_file job 0 2 '[[call("a"; 4), call("a"; 6)], [call("a"; 30)]]'
    rank_file job 1 2 '[[call("b"; 7), call("a"; 0; 5), call("a"; 20)]]'
    report job
    reported '.ranks == [0, 1] and .problems == [] and [.regions[].path] == [["a"], ["b"], ["b", "a"]]'
    reported 'first_region | [.calls, .thread_count, .rank_count] == [4, 3, 2] and (instructions |
        [.value, .min, .mean, .max, .imbalance] == [60, 10, 20, 30, 0.5] and
        (.ranks | [.min, .mean, .max, .values] == [20, 30, 40, [40, 20]] and (.imbalance - 1 / 3 | fabs) < 1e-9))'
    reported '(.regions[1] | instructions.ranks.values) == [null, 7]'
    run 0 papillon report job --csv
    has '^a,a,0,4,3,2,total,PAPI_TOT_INS,60,,counted,,10,20,30,0.5,20,30,40,0.3333'
    has '^a,b/a,1,1,1,1,total,real_time_nsec,50,ns,kernel,perturbed,'
}

test_gives_no_imbalance_to_what_one_rank_runs() {
    rank_file job 0 2 '[[call("all"; 5), call("one"; 9), call("pair"; 30)], [call("pair"; 0)]]'
    rank_file job 1 2 '[[call("all"; 5)]]'
    report job
    reported '[.regions[] | instructions | [.imbalance, .ranks.imbalance]] == [[0, 0], [null, null], [1, null]]'
    run 0 papillon report job --csv
    has '^one,.*,PAPI_TOT_INS,9,,counted,,9,9,9,,9,9,9,$'
    run 0 papillon report job
    same "$(grep -c 'PAPI_TOT_INS.*%' out)" 2
}

# threads_file FILE ROWS: each row has a thread's flops, and its instructions or null.
threads_file() {
    stat_file "$1" "event(\"PAPI_DP_OPS\"; $2 | map(.[0]) | add; \"counted\")" ".threads = ($2"' | map(
        {events: [event("PAPI_DP_OPS"; .[0]; "counted")], work: [event("PAPI_TOT_INS"; .[1] // empty; "counted")]}))'
}

test_leaves_idle_threads_out_of_the_statistics() {
    balance_is() {
        threads_file counts.json "$1"
        report counts.json
        reported 'first_region | [.idle_thread_count, (value("PAPI_DP_OPS") | .min, .mean, .imbalance)] == '"$2"
    }
    local helpers='[0, 15000], [2, 900000]'
    balance_is "[[6e6, 1e8], $helpers, [6e6, 6e7]]" '[2, 6e6, 6e6, 0]'
    run 0 papillon report counts.json
    has '^./solver: 1 call, 4 threads \(2 idle\)$'
    balance_is "[[6e6, 1e8], $helpers]" '[2, 6e6, 6e6, null]'
    # A worker that only spins, and one with a two-hundredth of the arithmetic.
    balance_is "[[6e6, 1e8], $helpers, [0, 4e6]]" '[2, 0, 3e6, 1]'
    balance_is "[[6e6, 1e8], $helpers, [3e4, 5e5], [2.97e6, 5e7]]" '[2, 3e4, 3e6, 1]'
    # A short run, and a file that has no measure of work.
    balance_is '[[30, 300], [10, 100]]' '[null, 10, 20, 0.5]'
    balance_is '[[3e6], [0], [1e6], [2]]' '[2, 1e6, 2e6, 0.5]'
}

test_counts_a_rank_with_little_work_as_a_worker() {
    mkdir job
    threads_file job/rank_0.json '[[8e6, 1e9], [0, 15000]]'
    threads_file job/rank_1.json '[[0, 1e6], [0, 15000]]'
    report job
    reported 'first_region | .idle_thread_count == 2 and (value("PAPI_DP_OPS") | [.imbalance, .ranks.imbalance] == [1, 1])'
}

test_tells_a_real_programs_workers_from_its_sleepers() {
    [[ -z ${SANITIZED:-} ]] || skip "a sanitized build takes long to become the command, which makes its first thread a worker"
    run 0 papillon stat -e page-faults --per-thread --json native.json -- "$build/report_workers" 100000000
    report native.json
    reported 'first_region | [.thread_count, .idle_thread_count] == [6, 3]'
    need_engine
    run 0 papillon stat -e PAPI_DP_OPS --per-thread --json counted.json -- "$build/report_workers" 3000000
    holds counted.json '[.events[].name, .threads[].events[].name] | unique == ["PAPI_DP_OPS"]'
    report counted.json
    reported 'first_region | .idle_thread_count == 3 and
        (value("PAPI_DP_OPS") | [.min, .mean, .max, .imbalance] == [0, 2e6, 3e6, 0.5])'
}

test_works_out_metrics_and_says_what_they_assume() {
    local edit='.threads[].regions[] += {PAPI_TOT_CYC: "50", "perf::TASK-CLOCK": "500"} | .event_definitions +=
        {PAPI_TOT_CYC: {provenance: "estimated"}, "perf::TASK-CLOCK": {provenance: "kernel"}}'
    rank_file one 0 1 '[[call("a"; 100)]]' "$edit"
    rank_file two 0 1 '[[call("a"; 100)], [call("a"; 200)]]' "$edit"
    report one
    reported 'first_region.metrics | map([.name, .value, .provenance]) ==
        [["IPC", 2, "estimated"], ["processors busy", 0.5, "kernel"]]'
    report two
    reported 'first_region.metrics | map([.name, .value]) == [["IPC", 3], ["processors busy (if parallel)", 0.5]]'
}

test_does_not_add_up_readings() {
    for rank in 0 1; do
        rank_file job $rank 2 "[[call(\"a\"; 90), call(\"a\"; 5 + $rank)]]" '.event_definitions[].type = "instant"'
    done
    report job
    reported 'first_region | instructions | [.value, .summed, .ranks.values] == [6, false, [5, 6]]'
}

test_takes_the_mean_of_a_threads_averages() {
    rank_file job 0 1 '[[call("a"; 90), call("a"; 10)], [call("a"; 20)]]' \
        '.event_definitions[].type = "region-average" | .threads["0"].folded_calls = {"1": 3}'
    report job
    reported 'first_region | instructions | [.value, .summed, .min, .max] == [30, false, 20, 30]'
    writer 0 --source_dir job --notation raw
    holds out '.a.PAPI_TOT_INS == {min: 10, median: 10, max: 90}'
}

test_shows_a_killed_program_as_incomplete_and_not_the_run_before() {
    export PAPI_EVENTS=perf::TASK-CLOCK
    PAPI_OUTPUT_DIRECTORY=old run 0 "$build/one_region" work </dev/null
    cp -a old/papi_hl_output .
    run 137 "$build/one_region" work --killed </dev/null
    report papi_hl_output
    has 'the report is incomplete: the program was killed' err
    reported '(.problems | length) == 1 and (first_region | .calls == 1 and all(.values[]; .flags | index("incomplete")))'
    run 0 papillon report papi_hl_output --html
    has 'the report is incomplete'
    run 2 papillon diff old papi_hl_output -e perf::TASK-CLOCK --fail-above 1000000%
    has 'incomplete' err
    run 2 papillon diff papi_hl_output old -e perf::TASK-CLOCK --fail-above 1000000%
    writer 0 --source_dir papi_hl_output
    holds papi_sum.json '.work.incomplete'
    writer 0 --source_dir papi_hl_output --type detail
    holds papi.json '.ranks[].incomplete'
}

test_one_incomplete_rank_flags_every_region() {
    rank_file job 0 2 '[[call("a"; 1)]]'
    rank_file job 1 2 '[]' '.papillon += {format_version: 3, incomplete: true}'
    report job
    has 'rank 1: the report is incomplete' err
    reported 'first_region | instructions.flags == ["incomplete"]'
}

test_keeps_long_counts_exact() {
    rank_file job 0 1 '[[call("a"; 1) + {PAPI_TOT_INS: "9007199254740993"}, call("a"; 2)]]'
    run 0 papillon report job
    has ' 9,007,199,254,740,995 '
}

test_reads_each_version_of_the_region_format() {
    report "$here/../regions/format_1.json"
    reported '.ranks == [3] and [.regions[] | [.path, .calls, value("perf::TASK-CLOCK").value]] ==
        [[["solve"], 1, 114639316], [["solve", "step"], 1, 114621377]]'
    has '"forgotten" was left out: it was never ended \(1 call\)' err
    has 'PAPI_TOT_CYX was not counted' err
    report "$here/../regions/format_2.json"
    reported '[.regions[] | [.path, .calls, value("real_time_nsec").value]] ==
        [[["solve"], 1, 2646], [["solve", "step"], 1, 224], [["step"], 2, 242]]'
    report "$here/../regions/format_3.json"
    reported '[.regions[] | [.path, .calls, (value("perf::PAGE-FAULTS") | .summed, .flags)]] ==
        [[["solve"], 1, false, ["incomplete"]], [["solve", "step"], 1, false, ["incomplete"]]]'
}

test_reads_papis_files() {
    mkdir papi_hl_output
    cp "$here/report/papi_7.2.json" papi_hl_output/rank_720050.json
    report papi_hl_output
    reported '.problems == [] and [.regions[].name] == ["step", "solve", "halo", "output"] and
        (.regions[1] | .calls == 6 and (value("perf::TASK-CLOCK") | .provenance == "unknown" and
         .min == 80645806 + 81111319 + 80258416 and .max == 241143242 + 244352969 + 242892496))'
}

test_reads_papi_6s_files() {
    mkdir job alone
    for name in job/rank_0000 job/rank_0002 job/rank_0003 alone/rank_1CGnn4 alone/rank_Zb12Cd; do
        cp "$here/report/papi_6.0.json" $name
    done
    report job
    reported '.problems == ["rank 1: missing, with no file"] and .ranks == [0, 2, 3]'
    report alone
    reported '.problems == [] and [.regions[] | [.path, .calls, .rank_count, value("io:::wchar").value]] ==
        [[["work"], 4, 2, 4], [["outer"], 2, 2, 40], [["inner"], 6, 2, 36]]'
    run 0 papillon diff alone alone -e io:::wchar
    writer 0 --source alone/rank_1CGnn4
    holds out '.inner | .["Region count"] == 3 and .cycles.total == 487697 and .["io:::wchar"].total == 18'
    writer 0 --source_dir alone --type detail --notation raw
    holds out '[.ranks[].threads["1"].regions["1"]["io:::wchar"] | .region_value, .read_3] == ["18", "6", "18", "6"]'
    for edit in 'del(.threads[0].regions)' 'del(.threads[].regions[][].region_count)' \
        '.threads[0].regions[0] = 1' '.threads[].regions[][].cycles = "many"'; do
        jq "$edit" "$here/report/papi_6.0.json" >damaged
        run 1 papillon report damaged
    done
}

test_reads_version_1_of_stat() {
    report "$here/report/stat_1.json"
    reported "$(jq -c '{events, resources}' "$here/report/stat_1.json")"' as $kept | .source == "stat" and
        (first_region | .thread_count == 5 and instructions.max > 12000000 and instructions.max < 12010000 and
         (.values | map({name, value, provenance, flags})) ==
         ($kept.events + $kept.resources | map({name, value, provenance, flags})))'
}

test_still_writes_version_1_of_its_own_format() {
    cp "$here/../regions/format_2.json" .
    report format_2.json
    # The sample is as it was released, with an imbalance of 0 for its lone thread.
    holds report.json "del(.regions[].metrics) ==
        ($(<"$here/report/report_1.json") | .regions[].values[] |= (.imbalance = null | .ranks.imbalance = null))"
}

test_merges_the_ranks_of_stat() {
    mkdir job
    for rank in 0 1; do
        stat_file job/rank_00000$rank.json "event(\"PAPI_TOT_INS\"; 100 + 200 * $rank; \"counted\")" \
            ". + {rank: $rank, ranks: 2, resources: [event(\"peak memory\"; 70 - $rank; \"kernel\")]}"
    done
    report job
    reported 'first_region | .name == "./solver" and instructions.value == 400 and
        instructions.ranks.imbalance == 0.5 and value("peak memory").value == 70'
}

test_names_damaged_and_missing_ranks_and_reports_the_rest() {
    for rank in 0 1 2 5; do rank_file job $rank 8 '[[call("a"; 100)]]'; done
    truncate -s 400 job/rank_000000.json
    mkfifo job/rank_000006.json
    report job
    has '^papillon report: rank 0: cannot read job/rank_000000.json: it is truncated' err
    has 'rank 6: cannot read job/rank_000006.json: it is not a regular file' err
    has 'ranks 3-4, 7: missing' err
    reported '.ranks == [1, 2, 5] and (.problems | length) == 3 and
        (first_region | instructions | .value == 300 and .flags == ["incomplete"])'
}

test_does_not_take_a_process_id_for_a_rank() {
    rank_file container 1 null '[[call("a"; 1)]]' '.papillon += {run: "solo-1", rank: null}'
    report container
    reported '.problems == []'
    for rank in 0 2; do rank_file papis $rank null '[[call("a"; 1)]]' 'del(.papillon)'; done
    report papis
    reported '.problems == ["rank 1: missing, with no file"]'
}

# peak_kilobytes COMMAND...: leaves its output in the file out.
peak_kilobytes() {
    python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=open("out", "w"), check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' "$@"
}

test_takes_under_3_kb_for_each_region_name() {
    [[ -z ${SANITIZED:-} ]] || skip "a sanitizer's own memory would be counted"
    local names=25000 command peak
    rank_file job 0 1 "[[range($names) | call(\"region \(.).\"; if . % 5 > 0 then . - 1 else -1 end; .) +
        {cycles: \"1\", \"perf::TASK-CLOCK\": \"2\", PAPI_TOT_CYC: \"3\", PAPI_FP_INS: \"4\", PAPI_FP_OPS: \"5\"}]]"
    for command in 'report job' 'report job --csv' 'report job --json' 'report job --html' 'diff job job'; do
        # shellcheck disable=SC2086 # it is several words
        peak=$(peak_kilobytes papillon $command) || fail "papillon $command failed"
        ((peak < 3 * names)) || fail "papillon $command took $peak KB"
        same "$(grep -oE 'region [0-9]+[.]' out | sort -u | wc -l)" $names
    done
}

test_tells_where_ranks_differ() {
    three_ranks
    rank_file job 1 3 '[[call("a"; 200) + {other: "1"}]]' '.event_definitions[].provenance = "hardware"'
    report job
    has 'the provenance of PAPI_TOT_INS differs: hardware in rank 1; counted in ranks 0, 2' err
    has 'only some ranks have other' err
    reported 'first_region | instructions.provenance == "counted" and value("other").flags == ["incomplete"]'
}

test_names_the_file_and_the_cause_of_bad_input() {
    refuses() { run 1 papillon report "$1" && has "^papillon report: cannot read $1: .*$2" err && same "$(<out)" ""; }
    edited() { rank_file job 0 1 '[[call("a"; 1)]]' "$1" && refuses job/rank_000000.json "$2"; }
    refuses absent 'No such file'
    mkdir folder && refuses folder 'no file rank_N.json'
    : >empty && refuses empty 'it is empty'
    echo 'a,b' >table && refuses table 'not a JSON object'
    echo '{"name": "left-pad"}' >foreign && refuses foreign 'neither a region report nor'
    echo '{"threads": {"0": {"regions": {]}}}' >damaged && refuses damaged 'damaged at line 1'
    edited '.papillon.format_version = 4' 'format version 4'
    edited '.threads[].regions[].PAPI_TOT_INS = "many"' 'PAPI_TOT_INS of its record 0 is not a number'
    edited 'del(.threads[].regions[].name)' 'record 0 lacks a name'
    edited '.threads[].folded_calls = {"0": -1}' 'no proper number of calls'
    refuses job 'none of its files can be read'
    stat_file newer '' '.format_version = 2' && refuses newer 'format version 2'
    stat_file odd '{name: "a"}' && refuses odd 'entry 1 of its events'
    three_ranks && report job && refuses report.json 'the output of `papillon report`'
}

test_finds_a_file_cut_anywhere_to_be_truncated() {
    local size sample
    mkdir job
    for sample in "$here/../regions/format_2.json" "$here/report/stat_1.json"; do
        size=$(stat -c %s "$sample")
        for ((rank = 1; rank <= 100; rank++)); do
            head -c $((rank * (size - 2) / 100)) "$sample" >job/rank_$rank.json
        done
        run 1 papillon report job
        same "$(grep -c 'it is truncated at line' err)" 100
    done
}

test_reads_files_as_other_tools_save_them() {
    rank_file job 0 1 '[[call("z"; 1), (range(11) | call("r\(.)"; .; 2))]]'
    run 0 papillon report job --csv
    sort out >clean
    cp job/rank_000000.json original
    is_read_alike() {
        "$@" original >job/rank_000000.json
        ! cmp -s original job/rank_000000.json || fail "$* changed nothing"
        run 0 papillon report job --csv
        same "$(sort out)" "$(<clean)"
    }
    is_read_alike jq -c .
    is_read_alike jq -S .
    is_read_alike sed 's/$/\r/; 1s/^/\xef\xbb\xbf\n/'
    is_read_alike sed -E 's/: "(-?[0-9]+)"/: \1/'
    is_read_alike sed 's/"counted"/" Counted"/; s/"perturbed"/"PERTURBED "/'
}

test_survives_deep_and_circular_nesting() {
    rank_file job 0 1 '[[range(1500) | call("r"; . - 1; 1)], [call("a"; 1; 1), call("b"; 0; 1)]]'
    run 0 papillon report job
    has 'regions below level 1000 .*\(500 calls\)' err
    has 'the parent of "a" is not in the file' err
    has '^  b: 1 call'
}

test_names_stay_text() {
    local names='["=1+1", "a,\"b\"\nc", "\u001b[2J\u009b2J", "</script><b>", "%s%n"]'
    rank_file job 0 1 "[$names | map(call(.; 1))]" '.threads[].lost_regions = {"\u001b[2J": {"why": 1}}'
    report job
    reported "[.regions[].name] == $names"
    run 0 papillon report job
    LC_ALL=C lacks '\x1b|\xc2\x9b'
    lacks '\x1b' err
    has '^a,"b"\?c: 1 call'
    has '^%s%n: 1 call'
    run 0 papillon report job --csv
    python3 -c 'import csv, json
rows = list(csv.reader(open("out", newline="", encoding="utf-8")))
print(json.dumps([sorted({len(row) for row in rows}), [row[0] for row in rows[1::2]]]))' >cells.json
    holds cells.json ". == [[20], ($names | .[0] = \"'=1+1\")]"
}

test_writes_a_page() {
    rank_file job 0 1 '[[call("needle</script>"; 1)]]'
    run 0 papillon report job --html page.html --csv table.csv
    has needle page.html
    lacks 'needle</script>' page.html
    has needle table.csv
}

test_never_overwrites_a_measurement() {
    three_ranks
    stat_file old.json 'event("PAPI_TOT_INS"; 1; "counted")'
    cat old.json job/* >before
    run 2 papillon report job --json old.json
    has 'would overwrite the measurement old.json' err
    run 2 papillon report job --csv job/rank_000001.json
    run 2 papillon report job --csv a --json a
    run 0 papillon report --json old.json
    holds out '.source == "stat"'
    same "$(cat old.json job/*)" "$(<before)"
    run 1 papillon report job --csv /dev/full
    has 'cannot write /dev/full: No space' err
}

# The kept outputs are those of PAPI 7.2's script, without their white space.
test_writer_gives_papis_output() {
    mkdir job
    cp "$here/report/papi_7.2.json" job/rank_000000.json
    for type in detail summary; do
        for notation in raw derived; do
            writer 0 --source_dir job --format json --type $type --notation $notation
            tr -d ' \n' <out >>all && echo >>all
        done
    done
    same "$(<all)" "$(<"$here/report/papi_7.2_written.txt")"
    same "$(<papi_sum.json)" "$(<out)"
    holds papi.json '.ranks["0"].threads["1"].regions["0"]["Real time in s"] == 1.4'
    writer 0 --source_file job/rank_000000.json
    same "$(tr -d ' \n' <out)" "$(tail -1 all)"
}

test_writer_derives_rates_and_tells_provenance() {
    rank_file job 0 1 '[[call("a"; 100000000), call("a"; 300000000)]]' \
        '.threads[].regions[] += {PAPI_TOT_CYC: "100000000", PAPI_FP_OPS: "6000000000"}'
    PAPILLON_QUIET=0 writer 0 --source_dir job
    holds out '. == {a: {"Region count": 2, "Real time in s": 3, IPC: 2, "MFLOPS/s": 3000}}'
    has ': counted: PAPI_TOT_INS$' err
    has ': kernel, perturbed: real_time_nsec$' err
}

test_writer_counts_folded_calls() {
    rank_file job 0 1 '[[call("a"; 100), call("a"; 40)]]' '.threads[].folded_calls = {"1": 4}'
    writer 0 --source_dir job --notation raw
    holds out '.a | .region_count == 5 and .PAPI_TOT_INS == {total: 140, min: 10, median: 10, max: 100}'
    has 'folded' err
}

test_writer_stores_whole_or_keeps_the_earlier_file() {
    rank_file job 0 1 '[[range(100) | call("region \(.)"; 1)]]'
    echo earlier >kept && chmod 640 kept && ln -s kept papi_sum.json
    (ulimit -f 1 && exec papi_hl_output_writer.py --source_dir job 2>&1 >/dev/null) | cat >said
    same "${PIPESTATUS[0]} $(<kept)" "1 earlier"
    has 'cannot write papi_sum.json: File too large' said
    has '"region 99"' said
    papi_hl_output_writer.py --source_dir job >&- 2>&-
    holds kept 'length == 100'
    same "$(stat -c %a kept) $(readlink papi_sum.json) $(find . -name '.papillon*')" "640 kept "
}

test_writer_fails_on_bad_input() {
    writer 2
    writer 2 --source_dir . --type other
    writer 1 --source_dir absent
    has 'cannot read absent' err
    writer 1 --source_file "$here/report/stat_1.json"
    has 'is a result of `papillon stat`' err
    rank_file odd 0 1 '[[call("a"; 1) + {PAPI_TOT_INS: {region_value: "1", read_1: "many"}}]]'
    writer 1 --source_dir odd --type detail
    has 'odd has a damaged read.*many' err
    three_ranks
    : >job/rank_000001.json
    writer 0 --source_dir job
    has 'rank 1: cannot read' err
    holds out '.a.PAPI_TOT_INS.total == 400'
}

"test_$1"
