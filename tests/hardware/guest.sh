#!/bin/sh
# guest.sh emulated|absent FOLDER PROGRAM...: the emulated guest's part of scripts/test-pmu.
# Runs each program, and prints a line for it, or all its output if it fails.
set -eu
export PAPILLON_TEST_PMU="$1"
folder=$2
shift 2

# The programs know their libraries and data by the paths at which they were built.
cp -a tree/. /
chmod 1777 /tmp
mount -t tracefs tracefs /sys/kernel/tracing
cd /tmp

status=0
for program; do
    # A test may change these.
    sysctl -qw kernel.perf_event_paranoid=2
    [ "$PAPILLON_TEST_PMU" = absent ] || sysctl -qw kernel.perf_user_access=1
    if "$folder/$program" >output 2>&1; then
        echo "passed  $program"
        grep -E '^(figure|skipped): ' output | sort -u | sed 's/^/        /'
    else
        echo "FAILED  $program"
        grep -vE '^\[ +(RUN|OK) +\]' output | sed 's/^/        /'
        status=1
    fi
done
exit $status
