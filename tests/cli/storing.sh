#!/bin/bash
# storing.sh TEST BIN: results are stored whole or not at all, and none is lost.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
PATH=$2:$PATH
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/cli/harness.sh
source "$here/harness.sh"

counting=(papillon stat -e perf::TASK-CLOCK)
long_word=$(printf '%05000d' 0)
mkdir folder spare
export TMPDIR=$PWD/spare

# Each is followed by the file's name and a command.
writers=("${counting[*]} --json" "${counting[*]} --csv" "papillon record -o")

is_result() { holds "$1" '.format == "papillon-stat" and .events[0].value > 0'; }
is_recording_of() {
    papillon report "$1" --json >report.json || fail "$1 cannot be read"
    holds report.json ".exit_status != null and .command[-1] == \"$2\""
}
has_only() { same "$(find "$1" -mindepth 1 -printf '%f\n' | sort | xargs)" "${*:2}"; }

# Leaves on descriptor 9 a pipe that has no reader.
open_closed_pipe() {
    mkfifo closed
    # shellcheck disable=SC2094
    exec 8<>closed 9>closed 8<&-
}

# The limit is in KB. Stderr is a pipe, to which it does not apply.
limited() (
    set -o pipefail
    [[ ${SANITIZED:-} != thread ]] || TMPDIR=absent # or it writes a file there before main
    (ulimit -f "$1" && exec "${@:2}") 2>&1 | cat >&2
)

need_mounts() { unshare -m mount -t tmpfs none folder 2>/dev/null || skip "this user cannot mount a file system"; }

test_a_limit_on_size_leaves_the_earlier_file() {
    run 0 "${counting[@]}" --json whole.json -- true "$long_word"
    for writer in "${writers[@]}" "papillon report whole.json --json" "papillon report whole.json --csv"; do
        echo earlier >folder/result
        read -ra words <<<"$writer folder/result"
        [[ $writer == *report* ]] || words+=(-- true)
        run 1 limited 0 "${words[@]}"
        has 'cannot write folder/result: File too large' err
        same "$(<folder/result)" earlier
        has_only folder result
    done
    has_only spare
}

test_a_result_that_cannot_be_stored_is_on_stderr() {
    PMI_RANK=1 PMI_SIZE=2 run 1 limited 1 "${counting[@]}" --json job -- true "$long_word"
    has '[\d.]+ ms +perf::TASK-CLOCK' err
    has_only job
    grep '^{"format":"papillon-stat"' err >saved.json
    is_result saved.json
    run 0 papillon report saved.json
    run 7 "${counting[@]}" --json /dev/full --csv table.csv -- sh -c 'exit 7'
    has TASK-CLOCK table.csv
    run 1 sh -c '"$@" 2>/dev/full' - "${counting[@]}" -- true
}

test_a_full_disk_leaves_the_earlier_files() {
    need_mounts
    fill_and_write() {
        mount -t tmpfs -o size=64k none folder && echo earlier >folder/result || return
        cat /dev/zero >folder/filler 2>/dev/null
        for writer; do
            $writer folder/result -- true "$long_word" 2>>log
            echo "$? $(<folder/result)"
        done
        ls -A folder
    }
    export -f fill_and_write
    export long_word
    run 0 unshare -m bash -c 'fill_and_write "$@"' - "${writers[@]}"
    same "$(xargs <out)" "1 earlier 1 earlier 1 earlier filler result"
    same "$(grep -c 'cannot write folder/result: No space left' log)" 3
    is_recording_of spare/papillon-*.rec "$long_word"
}

test_a_file_that_cannot_be_replaced_is_overwritten() {
    need_mounts
    mkdir small
    mount_and_write() {
        mount -t tmpfs -o size=64k none small && echo earlier >small/outside && touch folder/result &&
            mount --bind folder folder && mount -o "remount,bind,$1" folder &&
            mount --bind small/outside folder/result || return
        "${@:2}" --json folder/result -- true && cp small/outside first.json || return
        cat /dev/zero >small/filler
        ! "${@:2}" --json folder/result -- true "$long_word" && cmp small/outside first.json
    }
    export -f mount_and_write
    export long_word
    for mode in rw ro; do
        run 0 unshare -m bash -c 'mount_and_write "$@"' - $mode "${counting[@]}"
        has 'No space left' err
        is_result first.json
        has_only folder result
    done
}

test_links_and_permissions_stay() {
    for writer in "${writers[@]}"; do
        rm -f folder/* link
        ln -s real folder/inner && ln -s folder/inner link
        # shellcheck disable=SC2086
        run 0 $writer link -- true
        [[ -L link && -L folder/inner && -s folder/real ]] || fail "a link was replaced"
        chmod 604 folder/real
        ((EUID)) || chown 65534:65534 folder/real
        before=$(stat -c '%a %u %g' folder/real)
        cp folder/real earlier
        # shellcheck disable=SC2086
        run 0 $writer link -- true again
        same "$(stat -c '%a %u %g' folder/real)" "$before"
        ! cmp -s folder/real earlier || fail "the file was not replaced"
    done
}

test_streams_are_written_as_they_are() {
    for name in - /dev/stdout /dev/fd/1; do
        run 0 "${counting[@]}" --json $name -- echo '"from the command"'
        same "$(jq -cs '[.[0], .[1].format]' out)" '["from the command","papillon-stat"]'
    done
    run 0 "${counting[@]}" --json /dev/null --csv /dev/null -- true
    [[ -c /dev/null ]] || fail "/dev/null was replaced"
    mkfifo folder/pipe
    for writer in "${writers[@]}"; do
        timeout 60 cat folder/pipe >piped &
        # shellcheck disable=SC2086
        run 0 $writer folder/pipe -- true
        wait $!
        has TASK-CLOCK piped
    done
    has_only folder pipe
}

test_a_bad_path_is_refused_before_the_command_runs() {
    ln -s loop loop
    for writer in "${writers[@]}"; do
        for path in absent/result folder loop '' "$long_word" /dev/fd/99 /dev/stdin; do
            # shellcheck disable=SC2086
            run 1 $writer "$path" -- touch ran </dev/null
            has 'cannot write' err
        done
    done
    run 2 "${counting[@]}" --json one --csv ./one -- touch ran
    has 'would both write to one' err
    [[ ! -e ran ]] || fail "the command has run"
}

test_a_command_that_cannot_start_changes_nothing() {
    for name in result result.old; do echo $name >folder/$name; done
    for writer in "${writers[@]}" "papillon stat --json"; do
        for name in result new; do
            # shellcheck disable=SC2086
            run 127 $writer folder/$name -- ./absent
        done
    done
    same "$(cat folder/* | xargs)" "result result.old"
    has_only folder result result.old
}

test_a_later_run_that_cannot_start_keeps_those_before() {
    printf '#!/bin/sh\nrm once\n' >once && chmod +x once
    run 127 papillon stat -r 3 --json result -- ./once
    holds result '.runs == 1 and .exit_status == 127 and (.problems | any(test("run 2 ended with status 127")))'
}

test_a_recording_may_have_been_saved_by_an_editor() {
    local sample=$here/../fuzz/recordings/version_1.rec
    { printf '\xEF\xBB\xBF' && sed 's/$/\r\n \r/' "$sample"; } >saved
    run 0 papillon report saved --csv
    same "$(<out)" "$(papillon report "$sample" --csv 2>/dev/null)"
}

test_a_vanished_result_is_an_error() {
    run 1 "${counting[@]}" --json folder/result -- rmdir folder
    has '^{"format":"papillon-stat"' err
    run 0 "${counting[@]}" --json result -- rm -f result
    is_result result
    for removal in 'rm folder/result' 'rm -r folder' 'mv folder/result moved'; do
        mkdir -p folder && rm -f spare/*
        run 1 papillon record -o folder/result -- sh -c "$removal"
        has 'cannot write folder/result: it has vanished' err
        has 'TASK-CLOCK' err
        is_recording_of "$(grep -oP 'the recording is in \K\S+' err)" "$removal"
    done
    run 1 papillon record -o folder/result -- sh -c 'echo mine >folder/result'
    has 'another process wrote to it' err
    same "$(<folder/result)" mine
}

test_a_file_that_vanishes_from_a_job_is_an_error() {
    PMI_RANK=0 PMI_SIZE=2 run 0 "${counting[@]}" --json job -- true
    ln -s gone job/rank_000001.json # it is listed, and then cannot be opened
    echo earlier >table.csv
    run 1 papillon report job --csv table.csv
    has 'job/rank_000001.json has vanished' err
    same "$(<table.csv)" earlier
    run 2 papillon diff job job -e perf::TASK-CLOCK
    has 'has vanished' err
}

test_an_oversize_string_is_refused_at_once() {
    # Each goes on without end, so only a refusal can stop it.
    refuses() {
        ln -sf /dev/stdin "$1"
        run 1 timeout 60 papillon report "$1" < <(printf %s "$2" && yes "${3:-a}" | tr -d '\n')
        has 'longer than the limit of 1 MiB' err
    }
    refuses in.json '{"format": "papillon-stat", "command": ["'
    refuses in.json '{"threads": {"0": {"regions": {"0": {"name": "' '\"'
    refuses in.json '{"'
    refuses in.json '{"runs": ' 1
    refuses in.rec '{"format":"papillon-recording","host":"'
    refuses in.rec "$(head -1 "$here/../fuzz/recordings/version_1.rec")"$'\n{"modules":[{"path":"' ', '
    with_host() { printf '{"events": [], "run": "\\\\", "host": "%0*d"}' "$1" 0 >edge.json; }
    with_host $((1 << 20))
    run 0 papillon report edge.json
    with_host $(((1 << 20) + 1))
    run 1 papillon report edge.json
}

test_a_closed_pipe_stops_no_file() {
    open_closed_pipe
    piped() { env -u PAPILLON_QUIET -u PAPILLON_SOURCE "$@" >&9 2>&9; }
    run 0 piped papillon stat --interval 10 --json result --csv table.csv -- sleep 0.03
    holds result '.exit_status == 0 and (.intervals | length) > 0'
    has ',interval,' table.csv
    run 1 piped "${counting[@]}" --json - --csv second.csv -- true
    has TASK-CLOCK second.csv
    run 1 piped papillon report result --json - --csv third.csv
    has 'elapsed time' third.csv
    run 0 piped papillon record -o run.rec -- true
    is_recording_of run.rec true
    for writer in "${writers[@]}"; do
        # shellcheck disable=SC2086
        $writer unspoiled -- sh -c '[ ! -e /proc/self/fd/2 ]' <&- >&- 2>&- || fail "status $?"
        lacks 'papillon record:|  elapsed time  ' unspoiled
        has TASK-CLOCK unspoiled
    done
}

test_the_command_gets_its_signals_as_it_does_alone() {
    open_closed_pipe
    for action in default ignore; do
        with=(env "--$action-signal=PIPE,XFSZ")
        "${with[@]}" yes >&9 2>/dev/null
        status=$?
        for writer in "${writers[@]}" "papillon stat --json"; do
            # shellcheck disable=SC2086
            "${with[@]}" $writer result -- yes >&9 2>&9
            same $? $status
        done
        # shellcheck disable=SC2086
        run 0 "${with[@]}" ${writers[0]} result -- grep -E '^Sig(Ign|Blk)' /proc/self/status
        same "$(<out)" "$("${with[@]}" grep -E '^Sig(Ign|Blk)' /proc/self/status)"
    done
}

test_a_schedulers_signal_leaves_a_result() {
    for name in TERM HUP; do
        for writer in "${writers[0]}" "${writers[2]}"; do
            for receiver in 0 '$PPID'; do
                rm -f result
                # shellcheck disable=SC2086
                setsid env --default-signal $writer result -- sh -c "(kill -$name $receiver); exec sleep 60" 2>err &
                wait $!
                status=$?
                same "$(kill -l $status)" $name
                run 0 papillon report result --json
                holds out ".exit_status == $status"
            done
        done
    done
}

test_a_kill_during_the_write_leaves_the_earlier_file() {
    command -v strace >/dev/null || skip "strace is not installed"
    run 0 "${counting[@]}" --json whole.json -- true "$long_word"
    echo earlier >folder/result
    run 137 strace -o trace -e inject=fsync:signal=KILL papillon report whole.json --json folder/result
    same "$(<folder/result)" earlier
    rm -f folder/.papillon-* # where a file must have a name
    run 143 strace -o trace -e inject=linkat,fsync:signal=TERM papillon report whole.json --json folder/result
    same "$(<folder/result)" earlier
    has_only folder result
}

test_an_earlier_recording_is_kept() {
    for word in first second third; do run 0 papillon record -o folder/run.rec -- true $word; done
    has 'the earlier recording is kept as folder/run.rec.old' err
    is_recording_of folder/run.rec third
    is_recording_of folder/run.rec.old second
    has_only folder run.rec run.rec.old
    for word in first second; do
        for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 run 0 papillon record -o job -- true $word; done
    done
    touch job/.papillon-1-2
    is_recording_of job second
    holds report.json '.ranks == [0, 1] and (.problems | map(select(test("left out"))) == [])'
    is_recording_of job/rank_000001.rec.old first
}

test_a_recording_that_fails_later_gives_the_name_back() {
    run 0 papillon record -o folder/run.rec -- true first
    # The first line has some room to spare, and the second does not fit.
    word=${long_word:0:1000-$(head -1 folder/run.rec | wc -c)}
    run 1 limited 1 papillon record -o folder/run.rec -- true "$word"
    has 'TASK-CLOCK' err
    has 'beginning is in folder/run.rec.part' err
    is_recording_of folder/run.rec first
    has_only folder run.rec run.rec.part
}

test_a_recording_that_cannot_be_kept_is_not_overwritten() {
    need_mounts
    echo earlier >outside && touch folder/run.rec
    run 1 unshare -m sh -c 'mount --bind -o ro folder folder && mount --bind outside folder/run.rec &&
                            papillon record -o folder/run.rec -- touch ran'
    has 'cannot keep the earlier folder/run.rec as a backup' err
    [[ $(<outside) == earlier && ! -e ran ]] || fail "the refusal came too late"
}

test_a_name_in_use_is_refused() {
    for _ in new existing; do
        run 0 papillon record -o run.rec -- sh -c \
            'papillon record -o ./run.rec -- touch ran; [ $? = 1 ]' outer
        has 'another recording is being written to ./run.rec' err
        is_recording_of run.rec outer
    done
    [[ ! -e ran ]] || fail "the second command has run"
}

"test_$1"
