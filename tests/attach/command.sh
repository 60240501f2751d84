#!/bin/bash
# command.sh TEST PAPILLON TARGET: `papillon stat --pid`, and the processes that a command leaves.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
papillon=$2
target=$3
sources=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
instructions=$(event PAPI_TOT_INS)

# Under Yama, the processes that a script starts are not for their siblings to trace.
need_any_process() {
    ((EUID == 0)) || [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [123] ]] ||
        skip "Yama allows tracing only descendants"
}

await() {
    local _
    for _ in {1..3000}; do
        ! "$@" || return 0
        sleep 0.01
    done
    fail "waited in vain for: $*"
}

# reading PID COUNT: so many of its threads wait in a read.
reading() { (($(cat /proc/"$1"/task/*/syscall | grep -c '^0 ') == $2)); }
is_counted() { grep -q /SYSV "/proc/$1/maps"; }

test_counts_each_thread_exactly() {
    mkfifo one two
    "$target" threads one two &
    local pid=$! wait_for_reads='until [ $(cat /proc/$0/task/*/syscall | grep -c "^0 ") = 2 ]; do sleep 0.01; done'
    await reading $pid 2
    cp /proc/$pid/maps before
    run 7 "$papillon" stat --pid $pid -e PAPI_TOT_INS,PAPI_L1_DCA,perf::TASK-CLOCK,io:::syscw --per-thread \
        --interval 10 --json result.json -- bash -c \
        'printf "\0\0\1\0\0\0\0\0" >one; printf "\0\0\2\0\0\0\0\0" >two
         until grep -q "^syscw: 2" /proc/$0/io; do sleep 0.01; done; '"$wait_for_reads; exit 7" $pid
    holds result.json "[.threads[] | $instructions.value] == [1, 17 + 2 * 65536, 17 + 4 * 65536]"
    holds result.json "$instructions.value == 35 + 6 * 65536 and $(event io:::syscw).value == 2"
    holds result.json "([.intervals[] | $instructions.value] | add) == $instructions.value and .problems == []"
    holds result.json "$(event PAPI_L1_DCA).value == 2 and $(event perf::TASK-CLOCK).value > 0"
    has 'threads one two' err
    cmp before /proc/$pid/maps || fail "the mappings have changed"
    head -c 8 /dev/zero | tee one >two
    wait $pid || fail "the target has failed"
}

test_ends_with_a_signal_or_with_the_process() {
    local signal pid reader
    "$target" spin ready &
    pid=$!
    await test -e ready
    for signal in INT TERM none; do
        rm -f result.json
        env --default-signal=INT "$papillon" stat --pid $pid --interval 10 --json result.json 2>err &
        reader=$!
        await grep -q PAPI_TOT_INS err
        if [[ $signal == none ]]; then kill $pid; else kill -$signal $reader; fi
        wait $reader || fail "it failed after signal $signal: $(<err)"
        holds result.json '.problems == []'
        [[ $signal == none ]] || ! is_counted $pid || fail "it is still counted"
        : >err
    done
    wait $pid
    same $? 143
}

test_follows_new_children_and_their_programs() {
    need_any_process
    mkfifo go
    printf '\0\0\0\1\0\0\0\0' >rounds
    bash -c 'read -r <go; "$0" serve 0 1 <rounds >/dev/null; exec "$0" serve 0 1 <rounds >/dev/null' "$target" &
    local pid=$!
    await grep -q '^257 ' /proc/$pid/syscall
    run 0 "$papillon" stat --pid $pid -e PAPI_TOT_INS --json result.json -- bash -c 'echo >go; exec sleep 60'
    holds result.json "$instructions.value >= 4 * 16777216 and .problems == []"
    wait $pid || fail "the target has failed"
}

test_meets_a_process_in_the_middle_of_an_exec() {
    need_any_process
    "$target" again stop &
    local _
    for _ in {1..10}; do
        run 0 "$papillon" stat --pid $! -e PAPI_TOT_INS -- sleep 0.01
    done
    touch stop
    wait $! || fail "the target has failed"
}

test_leaves_real_programs_at_work() {
    need_any_process
    cat >work.py <<'END'
import asyncio, hashlib, os, signal, subprocess, threading
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
def work(step):
    first = step()
    while not os.path.exists("stop"):
        if step() != first:
            os._exit(1)
steps = [lambda: hashlib.sha256(bytes(100000)).digest(), lambda: sum(i / 7 for i in range(20000)),
         lambda: subprocess.check_output(["echo", "word"]), lambda: asyncio.run(asyncio.sleep(0.02, 5))]
threads = [threading.Thread(target=work, args=(step,)) for step in steps]
for thread in threads:
    thread.start()
open("ready", "w").close()
for thread in threads:
    thread.join()
signal.setitimer(signal.ITIMER_REAL, 0)
END
    python3 work.py 2>said &
    local pid=$! group
    await test -e ready
    for group in summary cache branch; do
        run 0 "$papillon" stat --pid $pid -g $group --json result.json -- sleep 0.2
        holds result.json "$instructions.value > 1000 and all(.problems[]; contains(\"kept starting\"))"
        ! is_counted $pid || fail "it is still counted"
    done
    touch stop
    wait $pid || fail "python has failed: $(<said)"
    same "$(<said)" ""

    local began=${EPOCHREALTIME/[.,]/}
    sleep 1 &
    await grep -q '^230 ' /proc/$!/syscall
    run 0 "$papillon" stat --pid $! -- true
    wait $! || fail "sleep has failed"
    ((${EPOCHREALTIME/[.,]/} - began >= 1000000)) || fail "the sleep was cut short"
}

test_says_why_it_cannot() {
    need_any_process
    run 1 "$papillon" stat --pid 2147483647
    has 'there is no process 2147483647' err
    run 2 "$papillon" stat --pid $$ -r 2 -- true
    has '-r runs a command again' err
    "$papillon" stat -- bash -c 'echo $$ >pid; exec "$0" spin ready' "$target" 2>/dev/null &
    await test -e ready
    run 1 "$papillon" stat --pid "$(<pid)" -- touch ran
    kill $!
    wait
    has 'is being counted in software already' err
    [[ ! -e ran ]] || fail "the command was run"
}

# Where the runtime stands in for /proc/PID/exe it stays, but counts nothing.
test_a_spinning_survivor_is_let_go() {
    run 0 "$papillon" stat -e PAPI_TOT_INS -- bash -c \
        '"$0" spin ready >/dev/null 2>&1 & echo $! >pid; until [ -e ready ]; do sleep 0.01; done' "$target"
    local pid
    pid=$(<pid)
    cp "/proc/$pid/maps" maps || fail "the survivor has died"
    [[ $(readlink "/proc/$pid/exe") == "$target" ]] && most=0 || most=1
    kill "$pid"
    has 'is still running' err
    need_any_process
    (($(grep -c /SYSV maps) <= most)) || fail "it is still counted: $(<maps)"
}

# Others are made only at the start of a program, by the reader, or in the application's place.
test_a_filter_is_asked_about_every_call_of_the_runtime() {
    local call
    while read -r call; do
        has "\b$call\b" "$sources/src/engine/remote/attach/confinement.c"
    done < <(cd "$sources" && grep -rhoP 'system_call5?\(\s*\KSYS_\w+' cli/runtime src/engine --include='*.[ch]' \
        --exclude-dir=library --exclude-dir=attach | sort -u | grep -vxE 'SYS_(brk|exit_group|getrandom|kill|shmget|unshare|write)')
}

"test_$1"
