#!/bin/bash
# What must hold of a Papillon however it was installed.
# shellcheck disable=SC2154 # the scripts that source this set project, scratch and failure

unset MAKEFLAGS MAKELEVEL DESTDIR PREFIX BUILD CMAKE_{FLAGS,BUILD_TYPE,GENERATOR,PREFIX_PATH} PKG_CONFIG_PATH MANPATH

# Each round of count's loop is a whole number of instructions.
counts() {
    run 0 "$@" 1000
    local fewer step
    fewer=$(cut -d' ' -f4 out)
    run 0 "$@" 2000
    step=$(($(cut -d' ' -f4 out) - fewer))
    ((step >= 3000 && step % 1000 == 0)) || fail "$* counted $step instructions for 1000 rounds"
}

# loads PROGRAM PREFIX
loads() {
    same "$(realpath "$(ldd "$1" | sed -n 's/.*libpapi.* => \(.*\) (0x.*/\1/p')")" "$(realpath "$2/lib/libpapi.so")"
}

stat_counts() {
    run 0 "$1" stat --json result.json -- true
    holds result.json 'any(.events[]; .name == "PAPI_TOT_INS" and .provenance == "counted" and .value > 0)'
}

# compile_with "PKG-CONFIG'S ARGUMENTS" COMMAND...: the flags are split as make's shell would split them.
compile_with() {
    local flags
    # shellcheck disable=SC2086 # it holds several words
    run 0 pkg-config --cflags --libs $1
    # shellcheck disable=SC2162 # the backslashes are escapes
    read -a flags <out
    run 0 "${@:2}" "${flags[@]}"
}

# found_by_pkg_config NAME PREFIX
found_by_pkg_config() {
    compile_with "$1" cc "$project/examples/count.c" -o count
    loads count "$2"
    counts ./count
}

# uses_every_target BUILD: of a project that included programs.cmake.
uses_every_target() {
    counts "$1/count"
    counts "$1/count_static"
    run 0 ldd "$1/count_static"
    lacks libpapi
    run 0 "$1/linked" 7 2
    same "$(<out)" "ours ours"
    run 0 cmake --build "$1" --target stat
    has 'PAPI_TOT_INS .*counted' err
}

# configure_finder STATUS NAME VERSION
configure_finder() {
    run "$1" cmake -S "$project/tests/install/finder" -B finder -DPACKAGE="$2" -DVERSION="$3"
}

# found_by_cmake NAME VERSION PREFIX
found_by_cmake() {
    configure_finder 0 "$1" "$2"
    run 0 cmake --build finder
    uses_every_target finder
    run 0 cmake --install finder --prefix "$PWD/program"
    loads program/bin/count "$3"
}

# serves_client PREFIX COMPILER FLAG...: builds client.c, which is left as ./client, and checks each of its jobs.
serves_client() {
    local job
    run 0 "$2" "$project/tests/install/client.c" -o client -I"$1/include" -L"$1/lib" "${@:3}"
    for job in family=2000 sde=1000; do
        run 0 "${within[@]}" ./client "${job%=*}"
        same "$(<out)" "${job#*=}"
    done
    rm -rf papi_hl_output
    PAPI_EVENTS=PAPI_FP_OPS PAPI_HL_VERBOSE=1 run 0 "${within[@]}" ./client region
    lacks 'keeper(?!.*in a sandbox)' # which a seccomp filter is taken for
    holds papi_hl_output/*.json '.threads[].regions[].PAPI_FP_OPS == "1000"'
}
within=()

# offers_libpfm PREFIX COMPILER FLAG...: the library and the headers in the prefix are the ones that get used.
offers_libpfm() {
    run 0 "$2" "$project/tests/install/libpfm_client.c" -o libpfm_client -isystem "$1/include" -L"$1/lib" \
        -Wl,-rpath,"$1/lib" -lpapi -lpfm -Wl,--trace "${@:3}"
    has "\Q$1\E/lib/libpfm\.so"
    run 0 ls "$1"/{include/perfmon/pfmlib.h,lib/libpfm.a}
    run 0 ./libpfm_client
    same "$(<out)" c0
    has 'libpfm refuses' err
}

# Root hands this folder over to an ordinary user, for whom as_user then runs a command.
give_to_user() { ((EUID != 0)) || { chmod a+x "$scratch" && chown -R 65534:65534 .; }; }

as_user() {
    if ((EUID == 0)); then
        HOME=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
    else
        "$@"
    fi
}

run_test() {
    local start=$SECONDS verdict=passed
    (mkdir "$1" && cd "$1" && "test_$1") </dev/null || verdict=FAILED
    echo "$1: $verdict in $((SECONDS - start)) s"
    [[ $verdict == passed ]] || : >"$failure"
}

# run_tests [NAME...]: each function test_NAME, or all of them, in a folder of its own. Most of a test is one
# process at a time, so JOBS of them run at once. The harness fails the script if any has failed.
run_tests() {
    local tests=("$@") name running=0
    ((${#tests[@]})) || mapfile -t tests < <(compgen -A function test_ | sed 's/^test_//')
    for name in "${tests[@]}"; do
        ((++running <= ${JOBS:-$(nproc)})) || wait -n
        run_test "$name" &
    done
    wait
}
