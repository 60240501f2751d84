#!/bin/bash
# Other machines and other users, for the tests of groups, list, doctor and the node.
# Sourcing it also enters the harness, with none of the user's own groups.
# shellcheck source=tests/cli/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness.sh"
export HOME=$PWD
unset XDG_CONFIG_HOME PAPILLON_GROUP_PATH

# put TEXT PATH: writes a file of the machine in ./root.
put() {
    mkdir -p "$(dirname "root/$2")"
    echo "$1" >"root/$2"
}

# put_cache INDEX LEVEL TYPE KILOBYTES WAYS LINE
put_cache() {
    local cache=sys/devices/system/cpu/cpu0/cache/index$1
    put "$2" "$cache/level"
    put "$3" "$cache/type"
    put "$4K" "$cache/size"
    put "$5" "$cache/ways_of_associativity"
    put "$6" "$cache/coherency_line_size"
    put $(($4 * 1024 / $5 / $6)) "$cache/number_of_sets"
}

# Has the library read ./root, which describes one processor and no caches.
use_bare_machine() {
    put $'processor : 0\nvendor_id : GenuineIntel\nmodel name : Testium @ 2.00GHz\ncpu MHz : 2000' proc/cpuinfo
    put 0 sys/devices/system/cpu/online
    export PAPILLON_SYSROOT=$PWD/root
}

use_small_machine() {
    use_bare_machine
    put_cache 0 1 Data 32 8 64
    put_cache 1 1 Instruction 32 8 64
    put_cache 2 2 Unified 256 8 64
    put_cache 3 3 Unified 2048 16 64
}

# The next, as a guest whose host filters the events for floating point.
use_filtered_guest() {
    use_fake_server
    printf 'cpu MHz : 2000\nflags : hypervisor\n' >>root/proc/cpuinfo
    export FAKE_HOST_FILTERS=1
}

# A Skylake with a memory controller, whose PMUs papillon_on_fake_kernel has.
use_fake_server() {
    local devices=sys/bus/event_source/devices
    use_small_machine
    put $'processor : 0\nvendor_id : GenuineIntel\ncpu family : 6\nmodel : 85' proc/cpuinfo
    put 4 $devices/cpu/type
    put config:0-7 $devices/cpu/format/event
    put config:8-15 $devices/cpu/format/umask
    put event=0xc0 $devices/cpu/events/instructions
    put 20 $devices/uncore_imc_0/type
    put 0 $devices/uncore_imc_0/cpumask
    put config:0-7 $devices/uncore_imc_0/format/event
    put event=0x04 $devices/uncore_imc_0/events/cas_count_read
    export PAPILLON_SOURCE=auto LIBPFM_FORCE_PMU=skx
}

# Makes `papillon` run with no privilege, from a copy that anyone may read.
use_ordinary_user() {
    ((EUID == 0)) || return 0
    mkdir copy
    local program
    program=$(command -v papillon)
    cp -P "$program" "${program%/*}"/../libpapi.so* copy
    cat >papillon <<END
#!/bin/sh
LD_LIBRARY_PATH=$PWD/copy exec setpriv --reuid=65534 --regid=65534 --clear-groups $PWD/copy/papillon "\$@"
END
    chmod -R a+rX .
    chmod a+x papillon
    PATH=$PWD:$PATH
}
