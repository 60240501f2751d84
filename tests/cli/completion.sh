#!/bin/bash
# The bash completion. Arguments: a test's name, the folder of programs, and the source tree.
programs=$2 sources=$3
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
PATH=$programs:$PATH

library=/usr/share/bash-completion/bash_completion
[[ -r $library ]] || skip "bash-completion is not installed"
set +u
# shellcheck source=/dev/null
source "$library"
# shellcheck source=/dev/null
source "$sources/cli/completion/papillon.bash"

# tab LINE: leaves in the file out what is offered at the end of LINE, which is split as Readline does.
tab() {
    COMP_LINE=$1 COMP_POINT=${#1} COMPREPLY=()
    read -ra COMP_WORDS < <(sed -E "s/[${COMP_WORDBREAKS//[^:=]/}]+/ & /g" <<<"$1")
    [[ $1 != *' ' ]] || COMP_WORDS+=("")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _papillon 2>err
    printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort -u >out
}

offers() {
    tab "$1"
    same "$(paste -sd ' ' out)" "$2"
}

test_subcommands() {
    offers "papillon d" "diff doctor"
    offers "papillon help st" "stat"
    offers "papillon --v" "--version"
    offers "papillon help stat " ""
    offers "papillon nonsense -" ""
}

test_options() {
    offers "papillon stat --c" "--caches --clean-time --csv"
    offers "papillon doctor -" "--help --json"
    offers "papillon report --json --h" "--help --html"
    offers "papillon stat -r 3 --per" "--per-thread"
    touch file
    offers "papillon stat -r " ""
    offers "papillon doctor " ""
}

test_every_option_in_a_help_is_offered() {
    local command option
    tab "papillon help "
    for command in $(<out); do
        tab "papillon $command -"
        while read -r option; do
            has "^$option\$"
        done < <(papillon "$command" --help | grep -P '^ +-' | grep -oP '(^ +|^ +-\w, )\K--[\w-]+')
    done
}

test_events() {
    offers "papillon stat -e perf::TASK" "TASK-CLOCK"
    offers "papillon stat --events=PERF::task" "TASK-CLOCK"
    offers "papillon stat -e perf::TASK-CLOCK,papi_tot_cy" "TASK-CLOCK,PAPI_TOT_CYC"
    offers "papillon stat -e PAPI_TOT_CYC,PAPI_TOT_CY" ""
    tab "papillon stat -e perf::"
    has '^PAGE-FAULTS$'
    COMP_WORDBREAKS=${COMP_WORDBREAKS/:/}
    offers "papillon stat -e perf::TASK" "perf::TASK-CLOCK"
}

test_events_of_components() {
    [[ -r /proc/self/io ]] || skip "this kernel does not account for I/O"
    offers "papillon stat -e io:::rch" "rchar"
    offers "papillon diff a b -e perf::TASK-CLOCK,io:::rch" "rchar"
}

test_groups() {
    mkdir own
    cp "$sources/data/groups/cache.group" own/cachier.group
    touch own/cachier.txt
    offers "papillon stat -g cac" "cache"
    PAPILLON_GROUP_PATH=$PWD/own offers "papillon stat --group cac" "cache cachier"
    offers "papillon stat -g own/c" "own/cachier.group"
    offers "papillon list flo" "flops"
}

test_files() {
    mkdir result_folder
    touch result.json
    offers "papillon report res" "result.json result_folder"
    offers "papillon diff old res" "result.json result_folder"
    offers "papillon stat --json result." "result.json"
    offers "papillon report x --html result." "result.json"
}

test_the_command_is_completed_as_itself() {
    complete -W "--per-node input" solver
    offers "papillon stat -- papi_ver" "papi_version"
    offers "papillon stat -g cache papi_ver" "papi_version"
    offers "papillon stat -e perf::TASK-CLOCK --runs=2 -- solver --per" "--per-node"
    offers "papillon stat -e io:::rchar solver -e in" "input"
    offers "papillon stat > log -- solver in" "input"
}

"test_$1"
