#!/bin/bash
# runtime.sh TEST BIN BUILD: programs do under the runtime what they do natively, and all their work
# is counted.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
bin=$2
build=$3
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
ulimit -c 0

# An ordinary user can reach these copies, wherever the build is.
chmod 777 .
mkdir -p own/papillon
cp "$bin/papillon" own/command
cp -P "$bin"/../libpapi.so* own
cp "$bin/../papillon/runtime" own/papillon
export LD_LIBRARY_PATH=$PWD/own
papillon=$PWD/own/command
for linking in pie no-pie static static-pie; do cp "$build/situation_$linking" "$linking"; done

as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
users=(self)
((EUID != 0)) || users+=(other)
need_root() { ((EUID == 0)) || skip "only root can change its user"; }

# launch USER COMMAND...: its output and status. Bash puts each command's path in the variable _.
launch() {
    local as=()
    [[ $1 == self ]] || as=("${as_user[@]}")
    ("${as[@]}" env -u _ "${@:2}" 2>>said; echo "status $?") 2>/dev/null
}

is_whole() { holds result.json '.problems == [] and all(.events[]; .flags | index("incomplete") | not)'; }

# behaves UNITS COMMAND...: as natively, for root and for an ordinary user, counted and modelled.
behaves() {
    local user events
    for user in "${users[@]}"; do
        ${prepare:-:}
        launch "$user" "${outer[@]}" "${@:2}" >native
        lacks '^status (2|99|12[67])$' native
        for events in PAPI_FP_OPS PAPI_FP_OPS,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_L2_TCM; do
            rm -f result.json
            ${prepare:-:}
            launch "$user" "${outer[@]}" "$papillon" stat -e $events --json result.json -- "${@:2}" >counted
            diff native counted >difference || fail "${*:2} as $user with $events: $(cat difference said)"
            holds result.json ".events[0].value == $1 * 1000"
            is_whole
        done
    done
}
outer=()

test_counts_what_single_stepping_counts() {
    local linking stepped alike=(setarch -R env -i PAPILLON_SOURCE=software)
    for linking in pie static; do
        stepped=$("${alike[@]}" "$build/runtime_stepper" ./$linking working | tail -n 1)
        [[ $stepped ]] || skip "ptrace is refused here"
        run 0 "${alike[@]}" "$bin/papillon" stat -e PAPI_TOT_INS --json result.json -- ./$linking working
        holds result.json ".events[0].value == $stepped"
    done
}

# After this child, the processes of a run that counts only instructions load its translations.
has_published='[ "$(stat -Lc %s "$(find /proc/$PPID/fd -lname "*papillon-translations*")")" -gt 0 ]'

# Both runs have the same strings at the same addresses, since the C library's work depends on their
# alignment. They have no shell, whose work depends on its parent's number and on when SIGCHLD comes.
test_shared_translations_count_the_same_wherever_the_code_lies() {
    local limit counts=() published=()
    # A limit on files keeps the translations from being shared.
    for limit in unlimited 1000000; do
        local counting=(prlimit "--fsize=$limit" setarch -R "$papillon" stat -e PAPI_TOT_INS --json result.json --)
        run 0 "${counting[@]}" sh -c "./pie working; $has_published && echo shared || echo apart"
        published+=("$(tail -n 1 out)")
        run 0 "${counting[@]}" ./pie moving_the_libraries ./pie ./pie ./no-pie ./pie
        same "$(grep -cx worked out)" 4
        is_whole
        counts+=("$(jq '.events[0].value' result.json)")
    done
    same "${published[*]}" "shared apart"
    same "${counts[0]}" "${counts[1]}"
}

test_shared_translations_serve_signals_and_threads() {
    local user situation
    for user in "${users[@]}"; do
        for situation in looking_around receiving_in_order nesting_on_an_alternate_stack \
            patching_under_another_thread; do
            launch "$user" sh -c "./pie $situation" >native
            rm -f result.json
            launch "$user" "$papillon" stat -e PAPI_TOT_INS --json result.json -- \
                sh -c "./pie $situation >/dev/null; $has_published && ./pie $situation" >counted
            diff native counted >difference || fail "$situation as $user: $(cat difference said)"
            is_whole
        done
    done
}

test_translations_are_not_shared_with_a_file_that_was_rewritten() {
    local status
    for status in 11 22; do
        echo "void _start(void) { __asm__(\"syscall\" :: \"a\"(231), \"D\"($status)); }" |
            cc -nostdlib -pie -fPIE -x c - -o exits_$status
    done
    cp exits_11 exits
    run 0 "$papillon" stat -e PAPI_TOT_INS -- \
        sh -c './exits; echo $?; ./exits; echo $?; cat exits_22 >exits; ./exits; echo $?'
    [[ $(xargs <out) == "11 11 22" ]] || fail "the statuses were $(xargs <out)"
}

test_a_program_finds_its_own_surroundings() {
    local linking
    for linking in pie no-pie static static-pie; do
        behaves 1 ./$linking looking_around "two words" ""
    done
    behaves 1 ./pie keeping_signals_through_exec
    behaves 1 sh -c './pie reading_the_parents_link; :'
}

test_addresses_are_those_of_a_native_run() {
    outer=(setarch -R)
    behaves 0 ./pie placing_things
    behaves 0 ./no-pie placing_things "an odd length"
    behaves 0 ./static placing_things
}

test_a_library_is_found_beside_the_program() {
    mkdir -p app/lib
    echo 'int answer(void) { return 42; }' | cc -shared -fPIC -x c - -o app/lib/libanswer.so
    echo 'int answer(void); int main(void) { return answer(); }' |
        cc -x c - -Lapp/lib -lanswer -Wl,-rpath,'$ORIGIN/lib' -o app/program
    ln -s app/program link
    behaves 0 ./link
    has '^status 42$' counted
}

test_scripts_start_as_the_kernel_starts_them() {
    printf '#!  ./pie\tlooking_around  \n' >one
    printf '#!./one with two words\n' >two
    printf './pie working\n' >plain
    chmod +x one two plain
    behaves 1 ./two last
    behaves 1 ./plain
    behaves 1 sh -c ./plain
}

test_a_program_can_run_itself_again() {
    copy_program() { cp pie doomed; }
    prepare=copy_program behaves 1 ./doomed running_itself_when_deleted
    behaves 3 ./pie running_by_descriptor
}

test_an_exec_fails_as_it_would_natively() {
    printf '#!/absent\n' >lost
    printf '#!./circle\n' >circle
    printf '#!\n' >blank
    head -c 100 pie >short
    echo text >text
    cp pie forbidden
    chmod +x lost circle blank short text
    chmod -x forbidden
    mkfifo pipe
    behaves 1 ./pie failing_to_exec ./absent ./lost ./circle ./blank ./short ./text ./forbidden . ./pipe ./text/in
}

test_an_exec_leaves_nothing_among_shared_descriptors() { behaves 3 ./pie sharing_descriptors_with_an_exec; }

test_follows_every_kind_of_task() {
    behaves 4 ./pie cloning_by_hand
    behaves 1 ./pie using_a_thread_of_libc
    behaves 1 ./static working_in_a_key_destructor
    behaves 220 ./pie churning
    behaves 3 ./pie calling_exec_in_a_thread
    behaves 1 ./pie spawning_with_nothing
}

test_a_killed_process_loses_nothing() {
    behaves 151 ./pie being_killed
    behaves 0 ./pie killing_children_as_they_start
    users=(self)
    behaves 1 ./pie killing_the_child_of_a_vfork
}

test_a_signal_ends_the_parent_of_a_vfork() { behaves 0 ./pie terminating_the_parent_of_a_vfork; }

test_follows_a_change_of_user_and_root() {
    need_root
    users=(self)
    mkdir jail
    cp static jail/situation
    behaves 2 ./pie changing_root jail
    chmod 700 own
    behaves 2 sh -c '"$@" ./pie working; setpriv --reuid 1 ./pie looking_around' sh "${as_user[@]}"
}

test_follows_new_namespaces() {
    unshare -rmnpf true 2>/dev/null || skip "user namespaces are refused here"
    users=(self)
    behaves 2 unshare -rmnpf --mount-proc sh -c './pie working; ./pie looking_around'
}

test_a_filter_judges_only_the_programs_calls() {
    behaves 1 ./pie allowing_two_calls
    behaves 1 ./pie refusing_some_calls
    behaves 1 ./pie dispatching_calls
    grep -q '^Seccomp:\s*[12]' /proc/self/status || behaves 1 ./pie being_strict
}

test_limits_apply_only_to_the_programs_memory() {
    outer=(prlimit --memlock=$((8 << 20)))
    behaves 1 ./pie locking_memory
    behaves 2 ./pie limiting_its_space
    behaves 1 ./pie having_no_descriptors
    behaves 1 ./pie limiting_the_child_of_a_vfork
    # An exec that fails first must not use up the room.
    mkdir first
    touch first/pie
    echo 'PATH=first:. exec /usr/bin/env pie working' >plain
    chmod +x plain
    outer=(prlimit --as=100000000000)
    behaves 1 sh -c 'ulimit -v 500000; ./plain'
    behaves 1 ./pie unmapping_what_it_does_not_know
}

test_another_process_may_change_a_limit() { behaves 4 ./pie having_a_soft_limit_set_from_outside; }

test_signals_may_come_at_any_moment() {
    behaves 0 ./pie receiving_in_order
    behaves 0 ./pie receiving_with_a_full_queue
    behaves 1 ./pie nesting_on_an_alternate_stack
    behaves 0 ./pie watching_below_the_handlers_frame
}

test_a_whole_queue_of_signals_may_come_at_once() { behaves 0 ./pie receiving_a_burst; }

test_a_thread_sees_what_another_does_to_its_code() { behaves 0 ./pie patching_under_another_thread; }

test_a_thread_that_wakes_sees_what_was_patched() { behaves 0 ./pie patching_while_another_thread_waits; }

test_code_follows_a_file_that_is_open_for_writing() { behaves 0 ./pie rewriting_a_mapped_file; }

# flagged REASON COMMAND...: it runs as natively, and its child's work is said to be missing.
flagged() {
    launch self sh -c '"$@"; :' sh "${@:2}" >native
    launch self "$papillon" stat -e PAPI_FP_OPS --json result.json -- sh -c '"$@"; :' sh "${@:2}" >counted
    same "$(<counted)" "$(<native)"
    holds result.json ".events[0].flags == [\"incomplete\"] and (.problems | length == 1 and (.[0] | test(\"$1\")))"
}

test_a_setuid_child_runs_natively_and_is_flagged() {
    need_root
    install -o 65534 -m 4755 pie setuid
    flagged 'setuid .process \\d+. gains privileges' ./setuid looking_around
    users=(self)
    behaves 1 setpriv --no-new-privs ./setuid looking_around
}

test_a_child_that_may_not_generate_code_runs_natively_and_is_flagged() {
    ./pie refusing_generated_code >out 2>err || skip "this kernel has no PR_SET_MDWE"
    flagged 'both writable and executable' ./pie refusing_generated_code
}

test_code_under_a_protection_key_runs_natively_and_is_flagged() {
    ./pie running_code_under_a_key at_once >out 2>err || skip "this machine has no protection keys"
    flagged 'a protection key forbids' ./pie running_code_under_a_key at_once
    flagged 'a protection key forbids' ./pie running_code_under_a_key later
}

test_a_loop_that_may_miss_a_patch_is_flagged() {
    flagged 'runs the old code' ./pie patching_while_another_thread_spins
}

test_work_is_never_lost_silently() {
    flagged '/proc could not be read' ./pie running_unknown_code_without_descriptors
    rm result.json
    launch "${users[-1]}" "$papillon" stat -e PAPI_FP_OPS --json result.json -- \
        ./pie having_a_hard_limit_set_from_outside >out
    has '^worked$'
    holds result.json '(.events[0].value == 1000) != (.problems | any(test("hard limit on its address space")))'
}

test_misses_that_a_crash_hides_are_flagged() {
    run 132 "$papillon" stat -e PAPI_TOT_INS,PAPI_L1_DCM --json result.json -- ./static crashing
    holds result.json '[.events[].flags] == [[], ["incomplete"]] and (.problems[0] | test("crashed"))'
}

test_the_child_of_a_vfork_has_its_own_row() {
    run 0 "$papillon" stat -e PAPI_FP_OPS --per-thread --json result.json -- ./pie cloning_by_hand
    holds result.json '[.threads[].events[0].value] == [0, 1000, 1000, 1000, 1000]'
}

test_a_32_bit_child_runs_natively_and_is_flagged() {
    printf '.globl _start\n_start: mov $1, %%eax; mov $5, %%ebx; int $0x80\n' |
        cc -m32 -nostdlib -static -x assembler - -o narrow
    ./narrow 2>/dev/null
    (($? == 5)) || skip "this kernel runs no 32-bit programs"
    flagged 'narrow .process \\d+. is a 32-bit program' ./narrow
    flagged 'makes a 32-bit system call' ./pie calling_as_a_32_bit_program
}

test_a_process_that_outlives_the_command_is_let_go() {
    local user said
    for user in "${users[@]}"; do
        rm -f go result.json stream
        mkfifo -m 666 stream
        launch "$user" "$papillon" stat -e PAPI_FP_OPS --json result.json -- ./pie outliving go >stream &
        {
            read -r said
            same "$said" "status 0"
            touch go
            cat >out
        } <stream
        holds result.json '.events[0] | .value == 1000 and .flags == ["incomplete"]'
        holds result.json '.problems[0] | test("pie .process \\d+. is still running")'
        has '^worked$'
        # Only where the kernel's exe link is the program's own can the runtime leave altogether.
        if [[ $user == self ]] && unshare -m true 2>/dev/null; then has '^native$'; fi
    done
}

"test_$1"
