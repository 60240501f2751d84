#!/bin/bash
# programs.sh TEST PRELOAD [OPENMP]: runs one whole program natively and under the engine, which must
# not change what it does. TEST names one of the functions test_*.
# shellcheck disable=SC2317 # the tests are called by name
set -u
here=$(dirname "$(realpath "$0")")
preload=$2
openmp=${3:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1

modes=(counted modelled both)
declare -A events=(
    [counted]="PAPI_TOT_INS"
    [modelled]="PAPI_L1_DCM PAPI_L2_TCM"
    [both]="PAPI_TOT_INS PAPI_L1_DCM PAPI_L2_TCM"
)
compared=(status err out)
input=/dev/null

fail() {
    echo "$*" >&2
    exit 1
}

need() {
    command -v "$1" >/dev/null && return
    echo "skipped: $1 is not installed"
    exit 77
}

# run NAME COMMAND...: leaves what the command did in NAME.out, NAME.err and NAME.status.
run() {
    "${@:2}" <"$input" >"$1.out" 2>"$1.err"
    echo $? >"$1.status"
}

# run_in_mode MODE COMMAND...: also leaves each process's report in the directory MODE.
run_in_mode() {
    mkdir "$1"
    run "$1" env LD_PRELOAD="$preload" PAPILLON_SOURCE=software PAPILLON_QUIET=1 \
        WHOLE_EVENTS="${events[$1]}" WHOLE_REPORTS="$scratch/$1" "${@:2}"
}

check_report() {
    [[ -s $1 ]] || fail "the report $1 is missing or empty"
    ! grep -q '^error' "$1" || fail "$1: $(<"$1")"
}

# same_in_every_mode STATUS COMMAND...
same_in_every_mode() {
    local mode part report
    run native "${@:2}"
    [[ $(<native.status) == "$1" ]] || fail "natively the status is $(<native.status): $(<native.err)"
    [[ -s native.out || -s native.err ]] || fail "natively there is no output"
    for mode in "${modes[@]}"; do
        run_in_mode "$mode" "${@:2}"
        for part in "${compared[@]}"; do
            diff "native.$part" "$mode.$part" >difference ||
                fail "$mode.$part is not as native: $(head -20 difference "$mode.err")"
        done
        for report in "$mode"/*; do
            check_report "$report"
        done
    done
}

# count MODE PROGRAM EVENT
count() { sed -n "s/^$3 //p" "$1/$2".*; }

# between WHAT VALUE LEAST MOST
between() {
    echo "$1: $2"
    if [[ ! $2 =~ ^[0-9]+$ ]] || (($2 < $3 || $2 > $4)); then
        fail "$1 should be from $3 to $4"
    fi
}

# plausible PROGRAM LEAST: it ran at least that many instructions, and missed each cache, but not on
# most of them.
plausible() {
    local instructions mode event
    instructions=$(count counted "$1" PAPI_TOT_INS)
    between "instructions" "$instructions" "$2" $(($2 * 10000))
    for mode in "${modes[@]:1}"; do
        for event in PAPI_L1_DCM PAPI_L2_TCM; do
            # A thousand lines are 64 KB, less than any of these programs touches.
            between "$event, $mode" "$(count "$mode" "$1" "$event")" 1000 $((instructions / 2))
        done
    done
}

# repeatable PROGRAM PERCENT: it ran as many instructions with the models as without. Addresses and
# the environment differ from run to run, so the two are never quite equal.
repeatable() {
    local instructions
    instructions=$(count counted "$1" PAPI_TOT_INS)
    between "instructions with the models" "$(count both "$1" PAPI_TOT_INS)" \
        $((instructions * 100 / (100 + $2))) $((instructions * (100 + $2) / 100))
}

test_python() {
    local python records=4000
    need python3
    modes=(counted modelled)
    # What is on the path may be a script that chooses an interpreter.
    python=$(python3 -c 'import sys; print(sys.executable)')
    export PYTHONHASHSEED=0
    same_in_every_mode 3 "$python" -S -B "$here/script.py" "$records"
    # It is not repeatable, since it spins until a timer fires.
    plausible "${python##*/}" $((records * 1000))
}

test_sqlite() {
    local rows=5000
    need sqlite3
    input=$here/script.sql
    same_in_every_mode 1 sqlite3 -init /dev/null -cmd ".parameter set @rows $rows" :memory:
    grep -qx ok native.out || fail "the script did not reach its integrity check: $(<native.err)"
    plausible sqlite3 $((rows * 1000))
    repeatable sqlite3 1
}

compress_with() {
    need xz
    input=numbers
    seq 1 7 280000 >"$input"
    same_in_every_mode 0 xz -3 "$@"
    # Finding matches takes tens of instructions a byte. A main thread that only copies takes few.
    plausible xz $(($(wc -c <"$input") * 50))
    repeatable xz 1
}

test_xz() { compress_with -T1; }
test_xz_threads() { compress_with -T2 --block-size=64KiB; }

test_compiler() {
    need gcc
    same_in_every_mode 0 gcc -O2 -S -o - -I "$here/../../include" "$here/../../examples/matrix.c"
    plausible cc1 $(($(wc -l <native.out) * 10000))
    repeatable cc1 2
    between "gcc with its child" "$(count counted gcc PAPI_TOT_INS)" "$(count counted cc1 PAPI_TOT_INS)" 100000000000
}

run_node() {
    local node steps=400000
    need node
    modes=(counted modelled)
    node=$(node -p process.execPath)
    same_in_every_mode 4 "$node" --expose-gc "$@" "$here/script.js" "$steps"
    # It is not repeatable: how much runs before it is optimised depends on timing.
    plausible "${node##*/}" $((steps * 10))
}

test_node() { run_node; }

# With V8 compiling on the main thread, it is certain that the script outlasts the compiler.
test_node_optimises_deoptimises_and_collects() {
    local mode trace
    compared=(status err)
    run_node --no-concurrent-recompilation --trace-opt --trace-deopt --trace-gc
    for mode in "${modes[@]}"; do
        for trace in 'completed (compiling|optimizing).*sumWeights' 'deoptimizing.*sumWeights' \
            'Scavenge' 'Mark-(sweep|Compact)'; do
            grep -qE "$trace" "$mode.out" || fail "$mode, V8's trace has nothing like: $trace"
        done
    done
}

test_openmp() {
    local roots=2000000 mode
    if [[ ! $openmp ]]; then
        echo "skipped: the compiler has no OpenMP"
        exit 77
    fi
    # Threads that spin while they wait would make the number of instructions depend on timing.
    export OMP_WAIT_POLICY=passive
    events[counted]+=" PAPI_FSQ_INS"
    events[both]+=" PAPI_FSQ_INS"
    same_in_every_mode 0 "$openmp" "$roots"
    plausible "${openmp##*/}" $((roots * 4))
    repeatable "${openmp##*/}" 10
    for mode in counted both; do
        between "square roots, $mode" "$(count "$mode" "${openmp##*/}" PAPI_FSQ_INS)" "$roots" "$roots"
    done
}

"test_$1"
