#!/bin/bash
# layers.sh TEST: plants faults in a small tree, each of which scripts/check-layers must name.
# shellcheck disable=SC2317 # the tests are called by name
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/cli/harness.sh
source "$here/../cli/harness.sh"

# put FILE INCLUDE...
put() {
    mkdir -p "$(dirname "tree/$1")"
    touch "tree/$1"
    (($# == 1)) || printf '#include %s\n' "${@:2}" >>"tree/$1"
}

make_clean_tree() {
    rm -rf tree
    put include/papi.h
    put src/util/text.h '<stdio.h>'
    put src/util/text.c '"util/text.h"'
    put src/base/error.h '<papi.h>'
    put src/base/lock.h '"util/text.h"'
    put src/machine/caches.h '"base/error.h"'
    put src/model/cache.h '"base/lock.h"'
    put src/model/x86_64/vectors.h '<immintrin.h>' '"model/cache.h"'
    put src/engine/engine.h '"model/cache.h"'
    put src/engine/entry_point.h ENGINE_ENTRY_STUB
    put src/engine/arch.h
    put src/engine/translate/block.h '"engine/arch.h"'
    put src/engine/runtime/dispatch.h '"engine/translate/block.h"' '"engine/engine.h"'
    put src/engine/x86_64/decode.h '<cpuid.h>' '"model/x86_64/vectors.h"'
    put src/engine/x86_64/decode.c '"decode.h"' '<cpuid.h>' '"engine/arch.h"'
    put src/sources/source.h '"machine/caches.h"'
    put src/sources/sources.h '"sources/source.h"'
    put src/sources/sources.c '"sources/sources.h"' '"sources/perf/group.h"' '"engine/engine.h"'
    put src/sources/perf/group.h '"sources/source.h"'
    put src/sources/node/gauge.h '"sources/source.h"'
    put src/sources/sde/bridge.h
    put src/sets/eventset.h '"sources/sources.h"'
    put src/regions/meter.h '"sets/eventset.h"'
    put src/api/api.h '"engine/entry_point.h"'
    put src/libsde/registry.h '"util/text.h"' '"sources/sde/bridge.h"' '<papi.h>'
    put cli/preload/run.c
    put cli/common/tool.h '<papi.h>'
    put cli/papillon/support/table.h '"util/text.h"' '"common/tool.h"'
    put cli/papillon/commands/stat.h '"papillon/support/table.h"'
    put tests/engine/decoder.c '<cpuid.h>' '"engine/x86_64/decode.h"'
    put bench/engine/timing.c '<x86intrin.h>'
}

check() { run "$1" "$here/../../scripts/check-layers" tree; }

# rejects PATTERN: of the tree as it stands, which is then made clean again.
rejects() {
    check 1
    has "$1"
    make_clean_tree
}

# rejects_include FILE INCLUDE PATTERN
rejects_include() {
    put "$1" "$2"
    rejects "^$1:\d+: includes .*$3"
}

test_a_clean_tree_is_accepted() {
    printf '/*\n#include <cpuid.h>\n*/\n// #include "api/api.h"\n' >>tree/src/util/text.c
    check 0
    same "$(<out)" ""
}

test_an_empty_tree_is_not_a_clean_one() {
    rm -r tree/*
    check 2
}

test_an_include_against_the_layers_is_rejected() {
    rejects_include src/util/text.c '"base/lock.h"' 'base/ comes after util/'
    rejects_include src/model/cache.c '"engine/engine.h"' 'engine/ comes after model/'
    rejects_include src/sets/eventset.c '"../regions/meter.h"' 'regions/ comes after sets/'
    rejects_include src/api/library.c '"common/tool.h"' 'cli/ comes after src/'
    rejects_include src/engine/translate/trace.c '"engine/runtime/dispatch.h"' 'runtime/ comes after translate/'
    rejects_include src/engine/x86_64/emit.c '"engine/translate/block.h"' 'translate/ comes after x86_64/'
    rejects_include src/engine/emitter.c '"engine/translate/block.h"' 'before every part of the engine'
    rejects_include cli/papillon/support/output.c '"papillon/commands/stat.h"' 'commands/ comes after support/'
}

test_a_folder_that_is_no_layer_is_rejected() {
    put src/misc/things.h
    rejects '^src/misc/: has no place'
    put src/base/file.c '"../../tests/engine/decoder.c"'
    rejects '^tests/: has no place'
}

test_the_engine_and_the_models_know_nothing_of_papi() {
    local file include
    for file in src/engine/runtime/threads.c src/model/tlb.c; do
        for include in '<papi.h>' '"papi.h"' '"machine/caches.h"' '"base/error.h"'; do
            rejects_include $file "$include" 'know nothing of PAPI'
        done
    done
    put src/base/lock.h '<papi.h>'
    rejects '^src/model/cache.h:1: includes src/base/lock.h, which includes include/papi.h, but'
}

test_the_engine_is_used_through_its_face() {
    rejects_include src/sources/sources.c '"engine/arch.h"' 'its own'
    rejects_include cli/preload/run.c '"engine/runtime/dispatch.h"' 'its own'
}

test_libsde_stands_alone() {
    rejects_include src/libsde/registry.c '"base/lock.h"' 'stands alone'
    put src/sources/sde/bridge.h '"sources/source.h"'
    rejects '^src/libsde/registry.h:2: .* which includes src/sources/source.h, but libsde'
}

test_a_circle_of_modules_is_named() {
    put src/sets/thread.h
    put src/sets/thread.c '"sets/eventset.h"'
    put src/sets/eventset.c '"sets/thread.h"'
    rejects '^a circle of modules: src/sets/eventset -> src/sets/thread -> src/sets/eventset$'
    has '^ +src/sets/thread.c:1: includes src/sets/eventset.h$'

    put cli/common/a.h '"b.h"'
    put cli/common/b.h
    put cli/common/b.S '<common/c.h>'
    put cli/common/c.h '"../common/a.h"'
    rejects '^a circle of modules: cli/common/a -> cli/common/b -> cli/common/c -> cli/common/a$'

    put src/sources/perf/group.c '"sources/sources.h"'
    rejects '^a circle of modules: src/sources/perf/group -> src/sources/sources -> '
}

test_a_circle_of_folders_is_named() {
    put src/sources/node/energy.c '"sources/perf/group.h"'
    check 0
    put src/sources/perf/names/sysfs.c '"sources/node/gauge.h"'
    rejects '^a circle of folders: src/sources/node/ -> src/sources/perf/ -> src/sources/node/$'
    lacks 'of modules'
}

test_an_x86_header_is_rejected_outside_its_folder() {
    local include
    for include in '<cpuid.h>' '"cpuid.h"' '<immintrin.h>' '<x86intrin.h>' '<emmintrin.h>' '<asm/prctl.h>' \
        '<asm//prctl.h>' '<x86_64-linux-gnu/asm/prctl.h>' '"engine/x86_64/decode.h"' \
        '<engine/x86_64/decode.h>' '"../x86_64/decode.h"' '"model/x86_64/vectors.h"'; do
        rejects_include src/engine/runtime/signals.c "$include" 'folder x86_64/'
    done
    rejects_include src/engine/aarch64/decode.c '"engine/x86_64/decode.h"' 'folder x86_64/'
    rejects_include src/machine/x86_64.c '<cpuid.h>' 'folder x86_64/'
    rejects_include cli/preload/run.c '<x86intrin.h>' 'folder x86_64/'
}

test_an_include_is_found_however_it_is_written() {
    local text
    for text in '  #  include<cpuid.h>' '#include /* why */ <cpuid.h> // so' $'#include \\\n    <cpuid.h>' \
        $'#ifdef __x86_64__\n#include_next <cpuid.h>\n#endif' $'char *a = "/*";\n#include <cpuid.h>\n/* */'; do
        echo "$text" >>tree/src/util/text.c
        rejects 'includes <cpuid.h>, which only'
    done
    rejects_include src/util/text.c HEADER 'cannot be checked'
    rejects_include src/engine/arch.h ENGINE_ENTRY_STUB 'cannot be checked'
}

test_a_private_header_is_rejected_in_the_command() {
    local include
    for include in '"base/lock.h"' '<api/api.h>' '"../../../src/base/lock.h"' '"util/../base/lock.h"'; do
        rejects_include cli/papillon/commands/stat.c "$include" 'not for the command'
    done
    rejects_include cli/common/tool.c '"base/error.h"' 'not for the command'
}

test_sets_and_regions_name_no_source() {
    rejects_include src/sets/eventset.c '"sources/perf/group.h"' 'only by its traits'
    rejects_include src/regions/meter.c '"../sources/node/gauge.h"' 'only by its traits'
    put src/sources/sources.h '"sources/node/gauge.h"'
    rejects '^src/sets/eventset.h:1: .* which includes src/sources/node/gauge.h, but sets'
}

make_clean_tree
"test_$1"
