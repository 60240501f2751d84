#!/bin/bash
# programs.sh TEST BIN: real software does under `stat`, `stat -g cache` and `record` what it does
# natively, and none of its work goes missing. TEST names a function test_*, which are quick, or slow_*;
# or it is `all`.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
script=$(realpath "$0")
here=${script%/*}
bin=$(realpath "$2")
PATH=$bin:$PATH
# shellcheck source=tests/cli/harness.sh
source "$here/../cli/harness.sh"

need() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

# What is compared of the output.
essence() { cat; }

outcome() {
    "$@" >raw 2>said </dev/null
    echo "status $?"
    essence <raw
}

# unchanged STATUS LEAST COMMAND...: it also runs at least so many instructions.
unchanged() {
    local way
    outcome "${@:3}" >native
    grep -qx "status $1" native || fail "natively: $(cat native said)"
    for way in "stat -e PAPI_TOT_INS --json result.json" "stat -g cache --json result.json" "record -o result.rec"; do
        # shellcheck disable=SC2086
        outcome papillon $way -- "${@:3}" >measured
        diff native measured >difference || fail "under $way: $(head -30 difference && tail -30 said)"
        if [[ $way == record* ]]; then
            papillon report result.rec --json report.json >out 2>err || fail "the recording: $(<err)"
            holds report.json '.event.flags | index("incomplete") | not'
        else
            holds result.json ".problems == [] and all(.events[]; .flags | index(\"incomplete\") | not) and
                $(event PAPI_TOT_INS).value >= $2"
        fi
    done
}

# workers COMPILER FLAG...
workers() {
    need "$1"
    "$@" -O1 -pthread "$here/workers.c" -o workers || skip "$* builds nothing here"
    unchanged 0 10000000 "${with[@]}" ./workers
}
with=()

test_musl() { workers musl-gcc && workers musl-gcc -static; }

test_jemalloc() {
    with=(env LD_PRELOAD=libjemalloc.so.2)
    [[ -z $("${with[@]}" true 2>&1) ]] || skip "jemalloc is not installed"
    workers cc
}

# finds STATUS COMPILER FLAG
finds() {
    workers "${@:2}"
    "${@:2}" -O1 -pthread "$here/faulty.c" -o faulty
    unchanged "$1" 100000 ./faulty
}

test_address_sanitizer() { finds 1 gcc -fsanitize=address; }
test_thread_sanitizer() { finds 66 gcc -fsanitize=thread; }
slow_clangs_sanitizers() {
    finds 1 clang -fsanitize=address
    finds 66 clang -fsanitize=thread
    workers clang -fsanitize=memory
}

test_strace() {
    need strace
    unchanged 3 1000000 strace -f -qq -e trace=write,kill -e signal=none -o '|sed "s/^[0-9]* *//"' \
        sh -c 'echo one >/dev/null; /bin/echo two >/dev/null; exit 3'
}

test_parallel_make() {
    printf 'all: a.sum b.sum c.sum\n\t@cat $^\n%%.sum:\n\t@seq 2000 | sed s/^/$*/ | sort | cksum >$@\n' >Makefile
    unchanged 0 10000000 env -u MAKEFLAGS make -s -B -j 3
}

slow_valgrind() {
    need valgrind
    cc -O1 -pthread "$here/faulty.c" -o faulty
    unchanged 5 100000000 valgrind -q --leak-check=full --error-exitcode=5 ./faulty
}

slow_parallel_build() {
    printf 'vpath %%.c $(top)/src/util\nall: text.o formula.o elf.o maps.o index.o\n\t@cksum $^\n' >Makefile
    unchanged 0 1000000000 env -u MAKEFLAGS make -s -B -j 4 top="$here/../.." \
        CFLAGS="-O2 -D_GNU_SOURCE -I$here/../../src -I$here/../../include"
}

slow_go() {
    need go
    export GO111MODULE=off GOCACHE=$PWD/cache
    CGO_ENABLED=0 go build -o static "$here/workers.go"
    unchanged 0 500000000 ./static
    go build -race -o checked "$here/workers.go"
    unchanged 0 500000000 ./checked
    unchanged 0 100000000 go vet "$here/workers.go"
}

slow_java() {
    need javac
    unchanged 0 1000000000 javac -d . "$here/Workers.java"
    unchanged 0 200000000 java Workers
}

slow_node() {
    need node
    unchanged 4 100000000 node --expose-gc "$here/../whole/script.js" 400000
}

slow_postgresql() {
    local folder as=()
    folder=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    need "$folder/postgres"
    chmod 777 .
    ((EUID != 0)) || as=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    # The server has only a socket in this folder.
    unchanged 0 1000000000 "${as[@]}" env PATH="$folder:$PATH" PGHOST="$PWD" PGUSER=tester PGDATABASE=postgres sh -ec '
        rm -rf data
        initdb -N -U tester data >log
        postgres -D data -k "$PGHOST" -c listen_addresses= -c fsync=off 2>>log &
        trap "kill -INT $!; wait" EXIT
        until pg_isready -q; do kill -0 $!; sleep 0.2; done
        pgbench -i -q 2>>log
        pgbench -c 3 -t 200 2>>log | grep "actually processed"
        psql -At -c "set force_parallel_mode = on" -c "select count(*), sum(aid) from pgbench_accounts" \
            -c "select count(*) from pgbench_history"'
}

# CPython's own tests, each with its verdict. One leaves `sleep 3` behind, which must end first.
cpython() {
    /usr/bin/python3 -c 'import test.test_signal' 2>/dev/null || skip "CPython's tests are not installed"
    essence() { sed -n 's/^ *<testcase name="\([^"]*\)".*result="\([a-z]*\)".*/\1 \2/p; /^<\(failure\|error\)/p'; }
    # They fail if a signal is ignored, as it is in a background job.
    unchanged 0 1000000000 env --default-signal sh -c '/usr/bin/python3 -m test --junit-xml verdicts.xml "$0" >&2; status=$?
        sed "s/></>\n</g" verdicts.xml; sleep 3; exit $status' "$1"
    (($(wc -l <native) > 40)) || fail "few tests ran: $(<native)"
}

slow_cpython_signals() { cpython test_signal; }
slow_cpython_threads() { cpython test_threading; }
slow_cpython_subprocesses() { cpython test_subprocess; }

all() {
    local name status worst=0
    for name in $(compgen -A function | sed -En 's/^(test|slow)_//p'); do
        "$script" "$name" "$bin" >said 2>&1
        status=$?
        if ((status == 0)); then echo "pass  $name"; else
            echo "$( ((status == 77)) && echo skip || echo FAIL)  $name: $(<said)"
            worst=1
        fi
    done
    return $worst
}

if [[ $1 == all ]]; then all; elif declare -F "test_$1" >/dev/null; then "test_$1"; else "slow_$1"; fi
