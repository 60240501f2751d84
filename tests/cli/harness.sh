#!/bin/bash
# What the scripts in this folder share. Sourcing it enters a scratch directory.
set -u
export PAPILLON_SOURCE=software PAPILLON_QUIET=1
scratch=$(mktemp -d)
# A failure counts even where it ends only a subshell, such as a command's substitution or a pipe's end.
failure=$scratch.failed
trap 'rm -rf "$scratch"; ! rm "$failure" 2>/dev/null || exit 1' EXIT
cd "$scratch" || exit 1

fail() {
    echo "$*" >&2
    : >"$failure"
    exit 1
}

command_not_found_handle() { fail "$1: there is no such command"; }

# run STATUS COMMAND...: leaves the output in the files out and err.
run() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    ((status == $1)) || fail "${*:2} gave status $status, not $1: $(<err)"
}

has() { grep -qP -- "$1" "${2:-out}" || fail "nothing matches $1 in: $(head -50 "${2:-out}")"; }
lacks() {
    grep -P -- "$1" "${2:-out}"
    (($? == 1)) || fail "${2:-out} should be there, and not match $1"
}
same() { [[ $1 == "$2" ]] || fail "'$1' is not '$2'"; }

skip() {
    echo "skipped: $*"
    exit 77
}

need_preloading() {
    [[ -z ${SANITIZED:-} ]] || skip "a sanitized library cannot be preloaded into a program that is not"
}

need_perf_events() { papillon stat -e perf::ALIGNMENT-FAULTS -- true 2>/dev/null || skip "perf events are refused"; }

need_engine() { [[ ${ENGINE:-ON} == ON ]] || skip "this build has no engine"; }

# holds FILE EXPRESSION: the jq expression must give something of the JSON file, and nothing that is not true.
holds() {
    jq -en "[inputs | ($2)] | length > 0 and all" "$1" >/dev/null ||
        fail "$2 does not hold of: $(jq -c . "$1" | head -c 3000)"
}

# Open MPI's settings for one machine with any number of cores, any user, and no network.
confine_mpi() {
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
        OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct \
        OMPI_MCA_plm_rsh_agent=false OMPI_MCA_mpi_yield_when_idle=1
}

# event NAME: the jq expression for that event of a result of `stat`.
event() { echo "(.events[] | select(.name == \"$1\"))"; }
