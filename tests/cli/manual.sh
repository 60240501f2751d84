#!/bin/bash
# The manual. Arguments: a test's name, the folder of programs, the source and build trees, and the compiler.
programs=$2 sources=$3 build=$4 compiler=$5
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
export MANPATH=$build/man MANWIDTH=80 LC_ALL=C.UTF-8

need() { command -v "$1" >/dev/null || skip "$1 is not installed"; }
need_pages() { [[ -d $MANPATH ]] || skip "this build has no manual pages"; }
check() { python3 -B "$sources/tests/cli/manual/check.py" "$@" || fail "see above"; }

test_synopses_agree_with_the_code() { check synopses; }

test_links_lead_somewhere() { check links; }

test_every_page_is_in_an_index() { check indexes; }

test_every_exported_function_has_a_page() {
    need_pages
    local name target count=0
    # Those for the papillon command and between the libraries are in no public header.
    while read -r name; do
        read -r _ target <"$MANPATH/man3/$name.3" || fail "$name has no page"
        has "\\b$name\\(" "$MANPATH/$target"
        count=$((count + 1))
    done < <(nm -D --defined-only "$build/libpapi.so" "$build/libsde.so" | awk '$2 == "T" { print $3 }' |
        sed -n 's/^papif_\(.*[^_]\)$/PAPIF_\1/p; /^PAPI_\|^papi_sde_\|^papillon_/p' |
        grep -v '^papillon_sde_bridge')
    ((count > 200)) || fail "only $count functions were found"
}

test_every_command_has_a_page_with_its_options() {
    need_pages
    local command option
    while read -ra command; do
        local page=${command[*]}
        sed 's/\\f[BIRP]//g; s/\\-/-/g' "$MANPATH/man1/${page/ /-}.1" >out || fail "$page has no page"
        while read -r option; do
            has "(?<![\\w-])$option\\b"
        done < <("$programs/${command[0]}" "${command[@]:1}" --help | grep -oP ' \K--?[a-z][\w-]*')
    done < <(cd "$programs" && printf '%s\n' papillon papi_* &&
        ./papillon --help | grep -oP '^  \K\w+(?=  +[A-Z])' | sed 's/^/papillon /')
}

test_man_finds_pages_by_name() {
    need_pages
    need man
    run 0 man PAPI_start
    has '^PAPI-COUNTING\(3\)'
    has '^ +int PAPI_read\(int set, long long \*values\);$'
    run 0 man PAPIF_start
    has 'call PAPIF_start\(set, check\)'
    run 0 man papillon stat
    has '^ +-e, --events LIST$'
    run 0 man 7 papillon-sampling
    has '^PAPI-SAMPLING\(3\)'
    run 0 man 7 papillon
    has '^ +PAPILLON_SOURCE$'
    has '^ +papi-sde\(3\)$'
}

test_pages_render_without_warnings() {
    need_pages
    need mandoc
    local pages
    mapfile -t pages < <(grep -rl '^\.TH ' "$MANPATH")
    mandoc -Tlint -Wwarning "${pages[@]}" || fail "mandoc complains"
    # Markdown that was not understood shows as itself.
    mandoc -Tutf8 "${pages[@]}" | sed 's/.\x08//g' >out
    lacks '\]\([\w./-]*(\.md|#)|```|\w\*\*|\| --- |^ +: '
}

test_examples_run() {
    local page built=0
    for page in "$sources"/docs/reference/api/*.md; do
        awk '/^## / { wanted = /Example/ } /^```/ { code = /^```c$/; next } wanted && code' "$page" >example.c
        [[ -s example.c ]] || continue
        run 0 "$compiler" -Wall -Werror ${SANITIZED:+"-fsanitize=$SANITIZED"} example.c -o example -pthread \
            -I"$sources/include" -L"$build" -Wl,-rpath,"$build" -lsde -lpapi
        built=$((built + 1))
        # Without the engine there may be no way to count instructions.
        if [[ ${ENGINE:-ON} == ON ]] || ! grep -qE 'PAPI_TOT_INS|PAPI_FP_OPS' example.c; then
            ./example >out 2>err || fail "the example of $page failed: $(<err)"
        fi
    done
    ((built > 15)) || fail "only $built examples were found"
}

"test_$1"
