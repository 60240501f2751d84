#!/bin/bash
# record.sh TEST BIN BUILD HAS_LIBDW: `papillon record` on commands whose profile is known.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
PATH=$2:$PATH
build=$3
workload=$build/record_workload
sources=$(realpath "$(dirname "$0")/record")
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

delicate=$build/record_delicate

[[ -z ${SANITIZED:-} ]] || skip "a sanitizer changes the workloads' stacks, signals and memory"
[[ $4 == ON ]] || skip "this build has no libdw"

# Leaves the report in report.json, and its stacks in stacks.
show() { run 0 papillon report "${1:-run.rec}" --json report.json --folded stacks; }
profile() { run 0 papillon record -o run.rec "$@" && show; }

total() { echo "([.functions[] | select(.name == \"$1\").total] | add)"; }
is_whole() { holds report.json '.event.flags == [] and .problems == []'; }
line_of() { grep -n "$1" "$sources/workload.c" | cut -d: -f1; }
need_program() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

need_root() { ((EUID == 0)) || skip "only root can become another user"; }

# Copies what an ordinary user needs to where that user can read it, and sets `as_user`.
prepare_user() {
    need_root
    need_perf_events
    mkdir -p own/bin && cp "$(command -v papillon)" own/bin/ && cp "$workload" "$delicate" "$build/record_tracer" own/
    cp -a "$(dirname "$(command -v papillon)")"/../libpapi.so* own/
    chmod -R a+rX own && chmod 777 .
    rm -f run.rec
    as_user=(env LD_LIBRARY_PATH="$PWD/own" PATH="$PWD/own/bin:$PATH" setpriv --reuid 65534 --regid 65534 --clear-groups)
}

# splits POINTS A B: of those two functions, A has three quarters, to within so many points.
splits() {
    holds report.json "$(total "$2") as \$a | $(total "$3") as \$b |
        (100 * \$a / (\$a + \$b) - 75 | fabs) < $1 and \$a + \$b > 0.6 * .event.value"
}

# Waits, for a minute at most, until the command succeeds.
await() {
    for _ in {1..1200}; do
        "$@" && return
        sleep 0.05
    done
    fail "waited in vain for: $*"
}

test_splits_the_time_of_threads_behind_a_shell() {
    profile -- sh -c '"$0" split | cat' "$workload"
    splits 5 heavy light
    holds report.json '.event | .name == "perf::TASK-CLOCK" and .provenance == "kernel" and .value > 9.6e8'
    holds report.json '[.threads[] | select(.value > 4.8e8)] | length == 2'
    holds report.json '([.functions[].self] | add) == .event.value and ([.threads[].value] | add) == .event.value'
    has ';start_thread;share_out;heavy;burn;turn \d+$|libc.so.6\+0x\w+;share_out;heavy;burn;turn \d+$' stacks
    holds report.json ".lines[0] | .function == \"turn\" and .line == $(line_of 'the inlined line') and
        (.file | endswith(\"/tests/cli/record/workload.c\"))"
}

test_splits_instructions_and_agrees_with_stat() {
    need_engine
    export COUNT_TURNS=1
    profile -e PAPI_TOT_INS -- sh -c '"$0" split | cat' "$workload"
    splits 0.5 heavy light
    is_whole
    run 0 papillon stat -e PAPI_TOT_INS --json counts.json -- sh -c '"$0" split | cat' "$workload"
    holds report.json ".event | .provenance == \"counted\" and
        (.value / $(jq '.events[0].value' counts.json) - 1 | fabs) < 0.001"
}

test_works_where_perf_events_are_refused() {
    run 0 "$build/contained" papillon record -o run.rec -- sh -c '"$0" split | cat' "$workload"
    show
    splits 10 heavy light
    is_whole
    run 0 "$build/contained" papillon record -o run.rec -- "$workload" signals
}

test_finds_an_orphan_where_perf_events_are_refused() {
    run 0 "$build/contained" papillon record -o run.rec -- sh -c '("$0" recursion &) | cat' "$workload"
    show
    holds report.json "$(total recurse) > 6e7"
}

test_samples_time_under_the_engine_where_ptrace_is_refused_too() {
    need_engine
    local sandbox=("$build/contained" "$build/record_without_ptrace")
    run 0 "${sandbox[@]}" papillon record -o run.rec -- sh -c '"$0" split | cat' "$workload"
    show
    splits 5 heavy light
    has 'time was sampled under the engine' err
    holds report.json '.event | .flags == ["perturbed"] and .value > 9.6e8'
    run 0 "${sandbox[@]}" papillon record -o run.rec -- "$workload" kernel
    has_kernel_time_under_its_callers
}

test_a_sample_in_a_brief_call_has_the_callers_of_its_own_moment() {
    need_engine
    profile -e PAPI_TOT_INS -p 1009 -- "$workload" brief
    splits 2 thrice once
    is_whole
    lacks '^(?!_start;.*;main;brief_calls;(thrice|once);tiny ).*tiny' stacks
}

test_puts_cache_misses_on_their_line() {
    need_engine
    profile -e PAPI_L1_DCM -- "$workload" misses
    holds report.json ".event.provenance == \"modelled\" and (.lines[0] |
        .line == $(line_of 'the missing line') and (.self / 1048576 - 1 | fabs) < 0.01)"
    holds report.json '.memory.flags == ["perturbed"]'
}

test_puts_page_faults_on_their_line_or_says_that_it_cannot() {
    run 0 "$build/contained" papillon record -e perf::PAGE-FAULTS -p 1 -o run.rec -- "$workload" burn
    show
    has 'not where the event happened' err
    profile -e perf::PAGE-FAULTS -p 1 -- "$workload" misses
    grep -q 'not where the event happened' err ||
        holds report.json "any(.lines[]; .line == $(line_of 'the missing line'))"
}

test_unwinds_through_the_c_library_and_a_signal_handler() {
    profile -- "$workload" handler
    has '^_start;.*;main;sort_and_raise;.*;compare;.*;in_handler;burn;turn \d+$' stacks
    lacks 'unknown callers' stacks
}

test_counts_recursion_once_and_marks_a_stack_that_is_too_deep() {
    profile -- "$workload" recursion
    has ';main;recursion(;recurse){21};burn;turn \d+$' stacks
    has '^\[deep stack\];recurse;' stacks
    holds report.json "$(total recurse) <= .event.value"
    has 'outer callers are left out' err
}

test_reaches_main_through_large_frames_and_a_long_stack() {
    profile -- "$workload" large
    has '^_start;.*;main;large_stacks;by_large_frame;large_frame;burn;turn \d+$' stacks
    has '^_start;.*;main(;large_stacks)?(;recurse_widely){401};burn;turn \d+$' stacks
    lacks '(?<!;by_large_frame|^\[deep stack\]);large_frame' stacks
    holds report.json "($(total '[deep stack]') // 0) < 0.1 * .event.value"
}

test_the_dynamic_linkers_work_has_whole_stacks() {
    need_engine
    profile -e PAPI_TOT_INS -p 503 -- "$(type -P true)"
    holds report.json ".event.samples > 100 and ($(total '[unknown callers]') // 0) < 0.05 * .event.value"
}

test_follows_fork_and_exec() {
    profile -- env -i "$workload" family
    has ';main;family;in_child;burn' stacks
    has ';main;(just_burn;)?light;burn' stacks
    holds report.json '.event.flags == []'
}

test_tells_apart_libraries_that_were_loaded_at_one_address() {
    for id in sha1 none; do
        for name in first other; do
            cc -O2 -g -shared -fPIC -DNAME=$name -Wl,--build-id=$id -o $name.so "$sources/plugin.c"
        done
        profile -p 1000000 -- "$workload" plugins ./first.so ./other.so ./first.so ./first.so
        splits 10 first other
    done
}

test_leaves_the_program_its_sleeps_and_its_signals() {
    profile -p 100000 -- "$workload" signals
    has ';wait_between_work;burn' stacks
}

test_samples_a_thread_with_the_least_stack_and_every_signal_blocked() {
    profile -- "$workload" deaf
    holds report.json "$(total heavy) > 0.5 * .event.value"
}

test_a_program_that_uses_papi_gets_its_own_numbers() {
    need_engine
    for event in perf::TASK-CLOCK PAPI_TOT_INS; do
        run 0 papillon record -e $event -o run.rec -- "$build/record_uses_papi"
        same "$(<out)" "5000000 50 5000000"
        show
        has ';main;after_shutdown \d+$' stacks
        lacks 'generated code' stacks
    done
}

test_passes_on_the_streams_and_the_status() {
    run 7 papillon record -o run.rec -- sh -c 'cat; echo complaint >&2; exit 7' <<<words
    same "$(<out)" words
    has '^complaint$' err
    run 143 papillon record -o run.rec -- sh -c 'kill $$'
    show
    holds report.json '.exit_status == 143'
    cp run.rec earlier.rec
    run 127 papillon record -o run.rec -- ./absent
    cmp run.rec earlier.rec || fail "a command that never ran has replaced the recording"
    TMPDIR=. run 1 papillon record -o /dev/full -- touch ran
    has 'cannot write /dev/full: No space' err
    [[ -e ran ]] || fail "a full disk has stopped the command"
}

has_written_samples() { [[ -s pid ]] && papillon report run.rec --folded 2>/dev/null | grep -q ';heavy;'; }

start_lingering() {
    papillon record -o run.rec -- "$workload" linger >pid 2>log &
    recorder=$!
    await has_written_samples
}

test_a_killed_command_leaves_its_samples_and_its_memory() {
    start_lingering
    kill -KILL "$(<pid)"
    wait $recorder
    same $? 137
    show
    holds report.json ".exit_status == 137 and .event.flags == [] and $(total heavy) > 5e7"
    holds report.json '.memory | (.peak, ([.series[0].points[][1]] | max)) / 1048576 | . > 64 and . < 80'
}

test_a_killed_recorder_leaves_a_readable_file_and_a_living_command() {
    start_lingering
    kill -KILL $recorder
    wait $recorder
    kill "$(<pid)" || fail "the command did not live on"
    show
    has 'run.rec (has no end|is cut short)' err
    holds report.json ".exit_status == null and .event.flags == [\"incomplete\"] and $(total heavy) > 0"
}

test_counts_and_tells_lost_samples() {
    need_engine
    need_perf_events
    for event in 'PAPI_TOT_INS -p 5003' 'perf::TASK-CLOCK -p 10000'; do
        # shellcheck disable=SC2086
        run 0 papillon record -e $event -o run.rec -- "$workload" flood
        has '\d samples came too fast' err
        show
        has '\d samples came too fast' err
        holds report.json ".event.flags == [\"incomplete\"] and $(total '[not sampled]') > 0.2 * .event.value"
    done
}

test_splits_threads_that_are_as_short_as_the_period() {
    profile -- "$workload" short
    splits 5 heavy light
    holds report.json '([.functions[].self] | add) == .event.value and ([.threads[].value] | add) == .event.value'
    need_engine
    COUNT_TURNS=1 profile -e PAPI_TOT_INS -p 2000003 -- "$workload" short
    splits 2 heavy light
}

test_sampling_every_page_fault_lets_children_go_on() {
    for period in 1 2; do
        run 0 timeout -s KILL 50 papillon record -o run.rec -p $period -e perf::PAGE-FAULTS -- bash -c 'ls | wc; (echo)'
    done
}

has_kernel_time_under_its_callers() {
    show
    splits 10 read_much read_little
    has '^_start;.*;main;stay_in_the_kernel;read_much;read_zeros;(\w*read\w*;?)+ \d+$' stacks
}

test_time_in_the_kernel_has_its_callers() {
    for way in env "$build/contained"; do
        run 0 "$way" papillon record -o run.rec -- "$workload" kernel
        has_kernel_time_under_its_callers
    done
}

test_time_in_the_kernel_has_its_callers_for_an_ordinary_user() {
    prepare_user
    run 0 "${as_user[@]}" papillon record -o run.rec -- own/record_workload kernel
    has_kernel_time_under_its_callers
    run 0 "$build/record_without_ptrace" "${as_user[@]}" papillon record -o run.rec -- own/record_workload kernel
    show
    holds report.json "$(total '[kernel]') + ($(total read_zeros) // 0) > 0.9 * .event.value"
}

test_ranks_share_what_an_ordinary_user_may_lock() {
    prepare_user
    local rank ranks=()
    for rank in {0..7}; do
        (ulimit -l 64 && PMI_RANK=$rank PMI_SIZE=8 exec "$build/record_without_ptrace" "${as_user[@]}" \
            papillon record -o job -- sh -c 'own/record_workload burn; sleep 0.3') &
        ranks+=($!)
    done
    for rank in "${ranks[@]}"; do wait "$rank" || fail "a rank has failed"; done
    show job
    holds report.json "(.ranks | length) == 8 and .event.provenance == \"kernel\" and $(total light) > 8 * 4e7"
}

test_a_stop_spoils_no_system_call_and_no_job_control() {
    for mode in devices transfers waits ring jobs; do
        run 0 "$build/contained" papillon record -p 1000000 -o run.rec -- "$delicate" $mode 600
        show
        holds report.json '.event.samples > 5'
    done
}

test_leaves_ptrace_to_a_program_that_uses_it() {
    run 0 "$build/contained" papillon record -p 1000000 -o run.rec -- "$build/record_tracer"
    has 'record_tracer .* ran beside a program that uses ptrace' err
    prepare_user
    run 0 "${as_user[@]}" papillon record -p 1000000 -o run.rec -- own/record_tracer
}

test_a_setuid_child_keeps_its_privileges_and_is_named() {
    prepare_user
    cp "$delicate" own/privileged && chmod 4755 own/privileged
    "${as_user[@]}" own/record_delicate runs 1 own/privileged || skip "setuid programs have no effect here"
    run 0 "${as_user[@]}" papillon record -p 1000000 -o run.rec -- own/record_delicate runs 1500 own/privileged
    cp "$workload" own/privileged && chmod 4755 own/privileged
    run 0 "${as_user[@]}" papillon record -o run.rec -- sh -c 'own/privileged kernel; true'
    show
    has 'privileged \(process \d+\): is setuid' err
    holds report.json '.event.flags == ["incomplete"]'
}

test_a_32_bit_child_runs_and_is_named() {
    printf '%s\n' '.globl _start' '_start: mov $300000000, %ecx' '1: dec %ecx; jnz 1b' \
        'mov $1, %eax; mov $7, %ebx; int $0x80' >narrow.s
    cc -m32 -nostdlib -static -o narrow narrow.s 2>/dev/null && ./narrow
    (($? == 7)) || skip "32-bit programs do not run here"
    for way in env "$build/contained"; do
        run 7 "$way" papillon record -o run.rec -- sh -c './narrow; exit $?'
        has 'narrow \(process \d+\): is a 32-bit program' err
    done
}

test_puts_nothing_in_the_program_or_in_tmpdir() {
    local look='env | grep -v ^_=; ls /proc/self/fd; ls "$TMPDIR"; ulimit -n
        grep -o "/.*" /proc/$$/maps | sort -u; exec grep -E "^(Sig[BIC]|Secc)" /proc/self/status'
    mkdir empty
    TMPDIR=empty sh -c "$look" >native 2>err
    TMPDIR=empty run 0 papillon record -o run.rec -- sh -c "$look"
    diff native out || fail "its surroundings differ"
}

# Leaves `served` running, and descriptor 3 as its input.
start_serving() {
    rm -f input ready && mkfifo input ready
    "$workload" serve <input >ready &
    served=$!
    exec 3>input
    read -r <ready
}

state_of() { grep -hE '^(Sig[BIC]|Trac)' "/proc/$1"/task/*/status; }
has_state() { [[ $(state_of "$1") == "$2" ]]; }

test_samples_a_running_process_and_leaves_it_as_it_was() {
    start_serving
    local before
    before=$(state_of $served)
    for way in env "$build/contained"; do
        run 0 "$way" papillon record -p 1000000 -o run.rec --pid $served -- sh -c 'echo >&3; sleep 0.8'
        show
        has ';share_out_for_ever;share_out_once;heavy;burn' stacks
        has ';work_deafly;heavy;burn' stacks
        holds report.json ".command == [\"$workload\", \"serve\"] and .event.flags == [] and .event.value < 1.5e9"
        await has_state $served "$before"
    done
    exec 3>&-
    wait $served || fail "the process did not end well"
}

test_samples_instructions_in_a_running_process() {
    need_engine
    start_serving
    for _ in 1 2; do
        run 0 papillon record -e PAPI_TOT_INS -o run.rec --pid $served -- sleep 0.5
        show
        has '^(__)?clone3?;.*share_out_for_ever;share_out_once;heavy;burn|^libc.*;share_out_for_ever;share_out_once;heavy;burn' stacks
        splits 8 heavy light
        holds report.json '.event | .provenance == "counted" and .flags == [] and (.samples * .period / .value - 1 | fabs) < 0.05'
    done
    exec 3>&-
    wait $served || fail "the process did not end well"
}

test_a_running_process_has_callers_in_the_kernel() {
    "$delicate" devices 60000 &
    local busy=$!
    await test /proc/$busy/exe -ef "$delicate"
    papillon record -o run.rec --pid $busy -- sleep 0.4 2>err
    kill $busy || fail "the process did not live on"
    show
    holds report.json "$(total main) > 0.6 * .event.value"
}

test_a_running_process_is_sampled_until_a_signal_or_its_end() {
    start_serving
    for ending in INT TERM exit; do
        rm -f run.rec
        papillon record -o run.rec --pid $served 2>log 3>&- &
        recorder=$!
        echo >pid
        await has_written_samples
        if [[ $ending == exit ]]; then exec 3>&-; else kill -$ending $recorder; fi
        wait $recorder || fail "record has failed: $(<log)"
        show
        holds report.json '.event.flags == [] and .memory.peak > 0'
    done
}

test_says_why_it_cannot_sample_a_running_process() {
    start_serving
    run 1 papillon record -o run.rec --pid 2147483647
    has 'there is no process 2147483647' err
    run 1 papillon record -o run.rec --pid "$(find /proc/$served/task -mindepth 1 -maxdepth 1 -printf '%f\n' | grep -vx $served)"
    has "is a thread. Record its process with --pid $served" err
    run 1 "$build/contained" "$build/record_without_ptrace" papillon record -o run.rec --pid $served
    has 'both perf_event_open and ptrace are refused' err
    prepare_user
    run 1 "${as_user[@]}" papillon record -o run.rec --pid $served
    has 'belongs to user 0. Run papillon as that user' err
    [[ ! -e run.rec ]] || fail "it has left a file"
}

test_leaves_signal_stacks_waits_and_dlerror_alone() {
    run 0 "$workload" habits
    profile -- "$workload" habits
}

test_a_signal_to_the_group_arrives_once_as_does_one_to_papillon() {
    mkfifo said
    set -m
    for target in - ''; do
        papillon record -o run.rec -- "$workload" count >said 2>err &
        {
            read -r
            kill -USR1 -- "$target$!"
            kill -USR2 $!
            read -r times
        } <said
        wait $!
        same "$times" 1
    done
}

test_accounts_for_threads_too_short_to_sample() {
    profile -p 2000000000 -- "$workload" burn
    holds report.json ".event.samples == 0 and $(total '[not sampled]') == .event.value and .event.value > 5e7"
    has 'shorter --period' err
}

compile() { cc -D_GNU_SOURCE -O2 -pthread "$@" -o program "$sources/workload.c" -ldl; }

test_unwinds_a_static_program_and_one_that_has_been_removed() {
    compile -static 2>/dev/null
    for event in perf::TASK-CLOCK PAPI_TOT_INS; do
        [[ $event != PAPI_TOT_INS || ${ENGINE:-ON} == ON ]] || continue
        profile -e $event -- ./program burn
        has '^_start;.*;main;(just_burn;)?light;burn' stacks
        holds report.json '.event.flags == []'
    done
    compile
    cp program kept
    run 0 papillon record -o run.rec -- bash -c 'exec 3<program; rm program; exec /proc/self/fd/3 burn'
    mv kept program
    show
    has '^_start;.*;main;(just_burn;)?light;burn' stacks
}

test_notices_a_program_that_has_changed_or_gone() {
    for id in sha1 none; do
        compile -g -Wl,--build-id=$id
        profile -- ./program burn
        has ';light;' stacks
        mkdir -p kept && mv program kept/ && cp run.rec kept/
        show
        has '/program is no longer there' err
        compile -g -O1 -Wl,--build-id=$id
        show
        has '/program has changed' err
        has ';program\+0x\w+ \d+$' stacks
        lacks 'light|burn' stacks
        show kept/run.rec
        has ';light;' stacks
    done
}

test_names_a_stripped_function_by_its_start() {
    for kind in -pie -no-pie; do
        compile -fPIE $kind
        start=$(nm program | sed -n 's/^0*\(.*\) t burn\b.*/\1/p' | head -1)
        profile -- ./program burn
        holds report.json '.functions[0].name | startswith("burn")'
        strip program
        profile -- ./program burn
        holds report.json ".functions[0].name == \"program+0x$start\""
    done
}

test_demangles_cpp() {
    need_program c++
    c++ -O2 -g -o program "$sources/shapes.cpp"
    profile -- ./program
    has ';main;void shapes::sweep<long>\(shapes::Grid&, long\);shapes::Grid::relax\(long\) \d+$' stacks
}

test_tells_lambdas_apart() {
    need_program c++
    c++ -O2 -g -o program "$sources/lambdas.cpp"
    profile -- ./program
    has ';assemble::[^;]+::operator\(\) \d+$' stacks
    has ';solve::[^;]+::operator\(\) \d+$' stacks
}

test_gives_fortran_its_own_names() {
    need_program gfortran
    gfortran -g -o program "$sources/fields.f90"
    profile -- ./program
    has ';weather;sweep;fields::relax \d+$' stacks
}

"test_$1"
