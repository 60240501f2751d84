#!/bin/bash
# profile.sh TEST BIN BUILD HAS_LIBDW: `papillon report` on recordings that are kept, or written here.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and jq has variables of its own
PATH=$2:$PATH
workload=$3/record_workload
has_libdw=$4
sample=$(realpath "$(dirname "$0")/../fuzz/recordings/version_1.rec")
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

show() { run 0 papillon report "$1" --json report.json "${@:2}"; }
need_libdw() { [[ $has_libdw == ON ]] || skip "this build has no libdw"; }

# edited HEAD BATCH: the sample, with those jq filters on its two lines.
edited() { jq -c "if .format then $1 else $2 end" "$sample"; }

# rank_file RANK [HEAD] [BATCH]: one of a job of five.
rank_file() {
    mkdir -p job
    edited ".rank = $1 | .ranks = 5 | ${2:-.}" "${3:-.}" >"job/rank_00000$1.rec"
}

# sampled_at PROGRAM ADDRESS...: a recording with one period at each hexadecimal address.
sampled_at() {
    local id frames='' address
    id=$(readelf -n "$1" | sed -n 's/.*Build ID: //p')
    for address in "${@:2}"; do
        frames+="${frames:+,}[0, 1, $((16#$address))]"
    done
    edited .event.period=1 ".modules = [.modules[0] | .path = \"$1\" | .build_id = \"$id\"] | .frames = [$frames] |
        .samples = [range(.frames | length) | [0, . + 1, 1, 1]] | .threads |= [.[0] | .[4] = 0]"
}

test_reads_version_1() {
    show "$sample" --folded stacks --csv table.csv
    holds report.json '.event | [.name, .value, .samples, .period, .provenance, .flags] ==
        ["PAPI_TOT_INS", 171356 + 7278 + 36002254 + 36007176, 6, 10000019, "counted", []]'
    holds report.json '[.threads[] | [.name, .value]][:2] == [["exe", 36007176], ["solver", 36002254]]'
    holds report.json '.functions[] | select(.name == "solver+0x27cd") | .self == 2 * 10000019'
    holds report.json '.functions[] | select(.name == "solver+0x2998") | [.self, .total] == [0, 3 * 10000019]'
    holds report.json '.memory | .peak == 5787648 and .series[0].points == [[6, 3043328], [31, 3043328], [36, 4685824]]'
    has '^solver\+0x2330;libc.so.6\+0x27304;libc.so.6\+0x27249;solver\+0x22ea;solver\+0x2998;solver\+0x27c0 10000019$' stacks
    same "$(awk '{ sum += $NF } END { print sum }' stacks)" 72188064
    has 'folded values are PAPI_TOT_INS \(counted\)' err
    has '^all,+72188064,PAPI_TOT_INS,,counted,$' table.csv
    has '^memory,env,,,,,1460,,36,,4685824,resident memory,bytes,kernel,perturbed$' table.csv
    run 0 papillon report "$sample" --top 2
    has '^PAPI_TOT_INS: 72,188,064 \(counted\), in 6 samples, one for every 10,000,019$'
    has '^27.7% +20,000,038 +27.7% +solver +solver\+0x27'
    has '^and 2 more$'
    lacks '\x1b'
}

test_reports_what_comes_before_a_cut_or_damage() {
    { edited . 'del(.end)' && tail -1 "$sample" | head -c 100; } >cut.rec
    show cut.rec
    has 'cut.rec is cut short in line 3. Its first 0.1 s are reported' err
    holds report.json '.event | .samples == 6 and .flags == ["incomplete"]'
    local fault
    for fault in '.frames[2][0] = 3' '.frames[0][1] = 3' '.frames[0] = [0, 0, 99]' '.samples[0][1] = 14' \
        '.samples[0][3] = 1e15' '.samples[0][3] = -1' '.threads[0][3] = 7' '.memory[1][1] = 0' '.modules = 1' \
        '.end.problems = [1]' '.frames = [range(600) | [., 1, 1]]'; do
        edited . "$fault" | sed 's/1e+15/1000000000000000/' >damaged.rec
        show damaged.rec
        has "damaged.rec is damaged in the $(grep -oP '^\.\K\w+' <<<"$fault") of line 2" err
        holds report.json '.event.flags == ["incomplete"]'
    done
    cat "$sample" "$sample" >twice.rec
    show twice.rec
    has 'twice.rec has more after its end' err
}

refuses() {
    cat >bad.rec
    run 1 papillon report bad.rec
    has "cannot read bad.rec: $1" err
}

test_names_a_file_that_it_cannot_read_and_the_cause() {
    refuses 'it is empty' </dev/null
    refuses 'it is not a recording' <"$workload"
    refuses 'its first line is cut short' < <(head -c 100 "$sample")
    refuses 'its first line is damaged' < <(edited '.event.period = 0' .)
    refuses 'it has format version 2, and this papillon reads up to 1' < <(edited '.format_version = 2' .)
    run 1 papillon report absent.rec
    has 'cannot read absent.rec: No such file' err
}

test_never_overwrites_a_recording() {
    cp "$sample" precious
    run 2 papillon report "$sample" --folded precious
    cmp "$sample" precious || fail "it was overwritten"
}

test_refuses_wrong_command_lines() {
    run 2 papillon record -e PAPI_L1_DMC -- true
    has 'Did you mean PAPI_L1_DCM' err
    run 2 papillon record -e perf::TASK-CLOCK -e perf::PAGE-FAULTS -- true
    run 2 papillon record -p 0 -- true
    run 2 papillon record -o - -- true
    run 2 papillon record
    run 1 papillon record -o absent/run.rec -- touch ran
    [[ ! -e ran && ! -e papillon.rec ]] || fail "something was run"
    echo '{}' >other.json
    run 2 papillon report other.json --folded
    has 'other.json is not one' err
    run 2 papillon report "$sample" --json --every-call
}

test_merges_ranks_and_names_those_that_it_cannot() {
    rank_file 0
    rank_file 1 . '.threads[0][4] += 72188064'
    rank_file 2 '.run = "other"'
    echo rubbish >job/rank_000003.rec
    show job
    holds report.json '.ranks == [0, 1] and .by_rank == [72188064, 2 * 72188064] and .event.samples == 12'
    holds report.json '.event | .flags == ["incomplete"] and (.ranks.imbalance - 1 / 3 | fabs) < 1e-9'
    holds report.json '.functions[] | select(.name == "solver+0x27cd") | .self == 4 * 10000019'
    has 'rank 2: from another run' err
    has 'rank 3: cannot read job/rank_000003.rec: it is not a recording' err
    has 'rank 4: missing' err
    rank_file 2 '.event.name = "PAPI_BR_INS"'
    run 0 papillon report job
    has 'rank 2: of another event' err
    has '^Over 2 ranks: .* imbalance 33.3%$'
}

test_a_long_timeline_keeps_its_spike() {
    edited . '.memory = [range(50000) | [0, ., if . == 31234 then 9999 else 100 + . % 7 end]]' >long.rec
    show long.rec
    holds report.json '.memory.series[0].points | length < 1000 and any(. == [31234, 9999]) and .[-1][0] == 49999'
}

test_agrees_with_addr2line_on_lines_and_inlined_functions() {
    need_libdw
    local start size addresses
    read -r start size _ < <(nm -S "$workload" | grep -P ' t burn$')
    mapfile -t addresses < <(for ((i = 0; i < 16#$size; i++)); do printf '%x\n' $((16#$start + i)); done)
    sampled_at "$workload" "${addresses[@]}" >burn.rec
    show burn.rec --folded stacks
    has '^burn;turn \d+$' stacks
    same "$(jq -r '.lines[] | "\(.self) \(.function) \(.file):\(.line)"' report.json | sort)" \
        "$(addr2line -f -e "$workload" "${addresses[@]}" | cut -d' ' -f1 | paste -d' ' - - | grep -P ':[1-9]' |
            sort | uniq -c | sed 's/^ *//' | sort)"
}

test_names_stay_text() {
    need_libdw
    local name=$'=1+1;</script><img src=x>\n\e[31m,"\xff'
    objcopy --strip-debug --redefine-sym "burn=$name" "$workload" program
    sampled_at "$PWD/program" "$(nm "$workload" | sed -n 's/ t burn$//p')" >odd.rec
    show odd.rec --folded stacks --csv table.csv
    holds report.json '.functions[0].name == "=1+1;</script><img src=x>\n\u001b[31m,\"\\xff"'
    same "$(<stacks)" '=1+1:</script><img src=x>??[31m,"\xff 1'
    has "^function,\"'=1\\+1;" table.csv
    run 0 papillon report odd.rec
    has '<img src=x>\?\?\[31m'
    papillon report odd.rec --html page.html 2>err || { has 'lacks the chart library' err && skip "this build has no D3"; }
    has '\\u003cimg src=x' page.html
    lacks '<img src=x' page.html
}

"test_$1"
