#!/bin/bash
# strict.sh TEST: builds a project of two files with Papillon's settings, to see whom a warning stops.
# shellcheck disable=SC2317 # the tests are called by name
project=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/cli/harness.sh
source "$project/tests/cli/harness.sh"
unset MAKEFLAGS MAKELEVEL

mkdir -p 'the source/.git'
cat >'the source/CMakeLists.txt' <<END
cmake_minimum_required(VERSION 3.18)
project(Small LANGUAGES C)
include("$project/cmake/settings.cmake")
add_library(small OBJECT steady.c changing.c)
END
echo 'int steady;' >'the source/steady.c'

write() { echo "$1" >'the source/changing.c'; }
configure() { run 0 cmake -S 'the source' -B 'the build' "$@"; }
build() { run "$1" cmake --build 'the build'; }
build_strictly() { run "$1" "$project/scripts/build-strictly" 'the build'; }

test_a_warning_stops_a_plain_build_only_on_request() {
    write 'static int unused;'
    configure
    build 0
    has 'warning: .*unused' err
    configure -DPAPILLON_WERROR=ON
    build 2
}

test_a_warning_stops_a_strict_build_and_no_other() {
    write 'static int unused;'
    configure -DPAPILLON_TESTS=ON
    build_strictly 2
    has 'error: .*unused' err
    build 0
    has 'warning: .*unused' err
    build_strictly 2
}

test_taking_turns_rebuilds_nothing() {
    write 'int used;'
    configure -DPAPILLON_TESTS=ON
    build_strictly 0
    has 'Building .*steady'
    configure
    build 0
    lacks Building
    build_strictly 0
    lacks Building
}

CMAKE_GENERATOR='Unix Makefiles' "test_$1"
