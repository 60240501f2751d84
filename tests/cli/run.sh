#!/bin/bash
# run.sh TEST BIN COMPILER: `papillon run` on programs that were linked with a stand-in for another PAPI.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and inner shells expand their own
PATH=$2:$PATH
libraries=$(realpath "$2/..")
here=$(cd "$(dirname "$0")" && pwd)
compile=("$3" -D_GNU_SOURCE -I"$here/../../include")
# shellcheck source=tests/cli/harness.sh
source "$here/harness.sh"

need_preloading

# other_library FILE...: makes each in theirs/, with its name as its soname.
other_library() {
    mkdir -p theirs
    for file; do
        run 0 "${compile[@]}" -shared -fPIC "$here/run/other_papi.c" -o "theirs/$file" -Wl,-soname,"$file"
    done
}

# The programs have an RPATH, which LD_LIBRARY_PATH cannot override.
link_program() {
    run 0 "${compile[@]}" "$here/run/$1.c" -o "$1" -Wl,--disable-new-dtags,-rpath,"$PWD/theirs",--no-as-needed "${@:2}"
}

link_against() {
    other_library "libpapi.so.$1" libsde.so.1
    link_program linked "theirs/libpapi.so.$1" theirs/libsde.so.1
}

prints() {
    run 0 "${@:2}"
    same "$(<out)" "$1"
}

test_takes_the_place_of_every_version() {
    local soname major minor
    while read -r soname major minor; do
        link_against "$soname"
        prints "theirs theirs" ./linked "$major" "$minor"
        prints "ours ours" papillon run -- ./linked "$major" "$minor"
        same "$(<err)" ""
        rm -r theirs
        prints "ours ours" papillon run -- ./linked "$major" "$minor"
        LD_LIBRARY_PATH=$libraries prints "ours ours" ./linked "$major" "$minor"
    done < <(printf '%s\n' "5 5 6" "5.7 5 7" "6.0 6 0" "7.0 7 0" "7.1 7 1" "7.2 7 2" "7.3 7 3")
}

test_knows_by_its_soname_a_program_that_never_says_its_version() {
    need_engine
    for pair in 5:first 5.7:first 6.0:latest; do
        other_library "libpapi.so.${pair%:*}"
        link_program rates "theirs/libpapi.so.${pair%:*}"
        prints "since the ${pair#*:} call" papillon run -- ./rates
    done
}

test_reaches_child_processes() {
    link_against 7.0
    prints "ours ours" papillon run -- sh -c 'cd / && env LD_LIBRARY_PATH="$0/theirs" "$0/linked" 7 0; true' "$PWD"
}

test_works_with_another_papi_in_the_library_path() {
    link_against 7.2
    LD_LIBRARY_PATH=$PWD/theirs prints "ours ours" papillon run -- ./linked 7 2
}

test_replaces_what_is_opened_by_name_or_path() {
    other_library libpapi.so libpapi.so.7.0 libpapi.so.7.2.0.0 libsde.so
    link_program opener -ldl
    for file in libpapi.so libpapi.so.7.0 "$PWD/theirs/libpapi.so.7.2.0.0"; do
        prints "$(realpath "theirs/${file##*/}")" ./opener "$file" PAPI_library_init
        prints "$(realpath "$libraries/libpapi.so")" papillon run -- ./opener "$file" PAPI_library_init
    done
    prints "$(realpath "$libraries/libsde.so")" papillon run -- ./opener theirs/libsde.so papi_sde_init
}

# A RUNPATH serves only the calls that the program itself makes.
test_leaves_other_libraries_to_the_callers_search_path() {
    other_library libpapi.something.so
    link_program opener -ldl -Wl,--enable-new-dtags
    prints "$(realpath theirs/*)" papillon run -- ./opener libpapi.something.so PAPI_library_init
}

test_refuses_other_versions() {
    for version in 5.4 8.0; do
        link_against $version
        run 126 papillon run -- ./linked "${version%.*}" "${version#*.}"
        has "needs libpapi.so.$version, and Papillon serves PAPI 5.6 to 7.3" err
        PAPILLON_QUIET=1 prints "refused ours" papillon run -- env ./linked "${version%.*}" "${version#*.}"
        has "built for PAPI $version" err
    done
}

test_warns_of_a_papi_that_is_linked_in() {
    link_program linked "$here/run/other_papi.c"
    prints "theirs theirs" papillon run -- ./linked 7 2
    has "linked has PAPI linked into it" err
    link_program linked "$here/run/other_papi.c" -static
    prints "theirs theirs" papillon run -- ./linked 7 2
    has "linked is statically linked, so Papillon cannot" err
}

test_warns_of_setuid() {
    link_against 7.2
    { chown 65534 linked && chmod u+s linked; } 2>/dev/null || skip "only root can give a file away"
    papillon run -- ./linked 7 2 >out 2>err
    has "linked gains privileges" err
}

test_survives_a_truncated_program() {
    link_against 7.2
    for size in 0 20 64 $(($(stat -c %s linked) - 100)); do
        head -c "$size" linked >short
        chmod +x short
        env ./short >/dev/null 2>&1
        run $? papillon run -- ./short
    done
}

test_becomes_the_command() {
    run 7 papillon run -- sh -c 'cat; echo "$1" >&2; exit 7' sh --help <<<input
    same "$(<out) $(<err)" "input --help"
    papillon run sh -c 'echo $$; kill -TERM $$' >out &
    local status=0
    wait $! || status=$?
    same "$(<out) $status" "$! 143"
    same "$(papillon run -- grep '^Sig[BIC]' /proc/self/status)" "$(grep '^Sig[BIC]' /proc/self/status)"
    same "$(papillon run -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
}

test_says_why_a_command_cannot_run() {
    run 2 papillon run
    has "no command" err
    run 127 papillon run -- ./missing
    has "cannot run ./missing" err
    run 126 papillon run -- "$PWD"
}

test_keeps_other_preloads_and_nests() {
    LD_PRELOAD=libm.so.6 run 0 papillon run -- printenv LD_PRELOAD
    has '^libm.so.6:/'
    LD_PRELOAD=libm.so.6 prints "$(<out)" papillon run -- papillon run -- printenv LD_PRELOAD
}

test_goes_with_stat_in_either_order() {
    need_engine
    link_against 7.0
    for order in "run -- papillon stat --json result.json" "stat --json result.json -- papillon run"; do
        # shellcheck disable=SC2086 # it holds several words
        run 0 papillon $order -- ./linked 7 0
        same "$(<out)" "ours ours"
        holds result.json 'any(.events[]; .name == "PAPI_TOT_INS" and .value > 0)'
    done
}

"test_$1"
