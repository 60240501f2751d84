#!/bin/bash
# commands.sh TEST BIN BUILD: GPUs in the papillon command and the utilities, on the stand-ins.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and give shells their own variables
PATH=$2:$PATH
build=$3
# shellcheck source=tests/cli/machines.sh
source "$(dirname "$0")/../cli/machines.sh"
export LD_LIBRARY_PATH=$build/stand-ins${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
unset PAPI_NVML_MAIN

first=nvml:::Big_One:device_0
second=nvml:::Big_One:device_1
span='([.events[].span_ns | values] | add / length)'

metric() { echo "(.metrics[] | select(.name == \"$1\"))"; }
value() { echo "(.regions[0].values[] | select(.name == \"$1\"))"; }

# put_gpus UUID...
put_gpus() {
    local index=0 uuid pair
    rm -rf gpus
    for uuid; do
        mkdir -p gpus/$index
        for pair in "name=Big One" "uuid=$uuid" energy=1000 power=70000 temperature=40 busy=50 memory_busy=10 \
            total=4000000 reserved=0 free=3000000; do
            echo "${pair#*=}" >"gpus/$index/${pair%%=*}"
        done
        index=$((index + 1))
    done
}

need_no_driver() {
    ! /sbin/ldconfig -p | grep -q 'libnvidia-ml\.so\.1\|libcuda\.so\.1' || skip "this machine has NVIDIA's driver"
}

# change GPU/FILE NUMBER: a command that changes it at one stroke.
change() { echo "echo $2 >next; mv next gpus/$1;"; }

test_stat_sums_the_energy_of_the_gpus() {
    put_gpus A B
    run 0 papillon stat -g gpu --json result.json -- sh -c "$(change 0/energy 3000) $(change 1/energy 1500)"
    holds result.json "$(event $first:total_energy_consumption) | .value == 2000 and .unit == \"mJ\" and
        .provenance == \"kernel\" and .scope == \"node\" and .device == \"A\""
    holds result.json "$(metric 'GPU energy').value == 2.5"
    holds result.json "$(metric 'GPU power').value * $span / 2.5e9 | . > 0.999 and . < 1.001"
    holds result.json "$(event $second:allocated_memory) | .value == 1000000 and .flags == [\"shared\", \"greatest reading\"]"
    holds result.json "$(event $second:gpu_utilization) | .value == 50 and .flags == [\"shared\", \"mean reading\"]"
}

test_the_energy_group_has_the_gpus() {
    use_bare_machine
    put_gpus A
    run 0 papillon stat -g energy --json result.json -- sh -c "$(change 0/energy 8000)"
    holds result.json "$(metric 'GPU energy').value == 7"
}

test_energy_over_a_short_time_is_flagged() {
    put_gpus A
    run 0 papillon stat -g gpu --interval 200 --json result.json -- sleep 1.05
    holds result.json "$(metric 'GPU energy').flags == [\"shared\"]"
    holds result.json '.intervals[].events[0] | (.span_ns < 0.95e9) == (.flags == ["shared", "coarse"])'
}

test_each_interval_has_its_own_metrics() {
    put_gpus A B
    run 0 papillon stat -g gpu --interval 20 --json result.json --csv result.csv -- \
        sh -c "$(change 0/energy 2000) until grep -q 'Up to' err; do sleep 0.02; done; $(change 1/energy 5000)"
    holds result.json "[.intervals[] | $(metric 'GPU energy').value] | add == 5 and length > 1"
    holds result.json ".intervals[] | $(metric 'GPU power').value * $span / 1e9 - $(metric 'GPU energy').value | fabs < 1e-3"
    has '^GPU energy,.*interval metric' result.csv
}

test_a_utilisation_is_a_mean_and_a_power_a_peak() {
    put_gpus A
    run 0 papillon stat -g gpu --interval 10 --json result.json -- sh -c "
        $(change 0/busy 100) $(change 0/power 300000) until grep -q 300,000 err; do sleep 0.02; done
        $(change 0/busy 0) $(change 0/power 1) until grep -q ' 0 %' err; do sleep 0.02; done"
    holds result.json "$(event $first:power).value == 300000"
    holds result.json "$(event $first:gpu_utilization).value | . > 0 and . < 100"
}

test_a_lost_gpu_is_not_counted_and_spoils_no_other() {
    put_gpus A B
    run 0 papillon stat -g gpu --json result.json -- sh -c "$(change 0/energy 2000) $(change 1/status 15)"
    holds result.json "[.events[].device] | unique == [\"A\"]"
    holds result.json '.unavailable | length == 6 and all(.reason | contains("has been lost"))'
    holds result.json "$(metric 'GPU energy') | .value == 1 and any(.flags[]; . == \"incomplete\")"
}

test_a_gpu_that_gives_no_energy_is_missed() {
    put_gpus A B C
    echo 15 >gpus/1/status
    rm gpus/2/energy
    run 0 papillon stat -g energy --json result.json -- sh -c "$(change 0/energy 2000)"
    holds result.json "$(metric 'GPU energy') | .value == 1 and any(.flags[]; . == \"incomplete\")"
    has 'Not counted: nvml:::device_1:total_energy_consumption: .*has been lost' err
    has 'Not counted: nvml:::Big_One:device_2:total_energy_consumption: .*does not report' err
    PAPI_EVENTS='nvml:::*:total_energy_consumption' run 0 "$build/node_regions" true
    holds papi_hl_output/*.json '(.event_definitions | length) == 1 and (.papillon.dropped_events | length) == 2'
}

test_a_passing_fault_costs_stat_only_its_readings() {
    put_gpus A
    run 0 papillon stat -g gpu --interval 10 --json result.json -- sh -c "
        $(change 0/status 999) until grep -A1 'Up to' err | tr -d '\n' | grep -q 's *Up to'; do sleep 0.02; done
        $(change 0/energy 3000) $(change 0/status 0)"
    holds result.json "$(metric 'GPU energy').value == 2"
    holds result.json "$(event $first:power) | .value == 70000 and any(.flags[]; . == \"incomplete\")"
}

test_a_lost_gpu_costs_regions_only_its_own_values() {
    put_gpus A B
    PAPILLON_QUIET=0 PAPI_EVENTS='nvml:::*:total_energy_consumption' \
        run 0 "$build/node_regions" "$(change 0/energy 3000) $(change 1/status 15)"
    has 'will lack a value: .*device_1.*has been lost' err
    run 0 papillon report papi_hl_output --json report.json
    holds report.json ".regions[0].calls == 2 and [.regions[0].values[] | select(.unit == \"mJ\").value] == [2000]"
}

test_a_gpu_that_is_named_twice_counts_once() {
    put_gpus A B
    run 0 papillon stat -e 'nvml:::device_0:total_energy_consumption,nvml:::device_*:power' -g gpu --json result.json -- \
        sh -c "$(change 0/energy 2000)"
    holds result.json "$(metric 'GPU energy').value == 1 and (.events | length) == 12"
    PAPI_EVENTS='nvml:::device_0:power,nvml:::device_0:*' run 0 "$build/node_regions" true
    holds papi_hl_output/*.json '[.event_definitions | keys[] | select(endswith(":power"))] == ["nvml:::device_0:power"]'
    holds papi_hl_output/*.json '.event_definitions | length == 8'
}

test_sixteen_gpus_fit() {
    put_gpus {A..P}
    run 0 papillon stat -g gpu --json result.json -- sh -c "$(change 15/energy 2000)"
    holds result.json "$(metric 'GPU energy').value == 1 and (.events | length) == 96"
}

test_power_is_never_over_a_corrected_time() {
    need_engine
    put_gpus A
    run 0 papillon stat -g energy -e PAPI_TOT_INS --json result.json -- sh -c "$(change 0/energy 3000)"
    holds result.json "$(metric 'GPU power').value * $span / 2e9 | . > 0.999 and . < 1.001"
    jq 'del(.events[].span_ns)' result.json >older.json
    run 0 papillon report older.json
    has 'GPU energy'
    lacks 'GPU power'
    PAPI_EVENTS=PAPI_TOT_INS,$first:total_energy_consumption run 0 "$build/node_regions" "$(change 0/energy 5000)"
    run 0 papillon report papi_hl_output
    has 'GPU energy.*perturbed'
    lacks 'GPU power'
}

test_a_regions_power_allows_for_the_time_of_reading() {
    put_gpus A
    PAPI_EVENTS=$first:total_energy_consumption run 0 "$build/node_regions" "$(change 0/energy 7000)"
    holds papi_hl_output/*.json '.papillon.reading_ns > 0'
    jq '.papillon.reading_ns = 500000000 | .threads[].regions[].real_time_nsec = "1000000000"' papi_hl_output/*.json >slow.json
    run 0 papillon report slow.json --json report.json
    holds report.json '.regions[0].metrics[] | select(.name | startswith("GPU power")).value == 4'
}

test_diff_judges_a_gpus_sensors_only_by_name() {
    put_gpus A
    run 0 papillon stat -g gpu --json old.json -- sh -c "$(change 0/energy 2000)"
    run 0 papillon stat -g gpu --json new.json -- sh -c "$(change 0/energy 4000)"
    run 2 papillon diff old.json new.json
    run 1 papillon diff -e 'nvml:::*:total_energy_consumption' old.json new.json
    run 0 papillon diff -e nvml:::device_0:power old.json new.json
}

test_ranks_may_each_name_their_own_gpu() {
    put_gpus A B
    for rank in 0 1; do
        PMI_RANK=$rank PMI_SIZE=2 PMI_JOBID=1 PAPI_EVENTS=nvml:::device_$rank:total_energy_consumption \
            run 0 "$build/node_regions" "$(change $rank/energy 3000)"
    done
    holds_of_job regions 4
    holds report.json '.problems == [] and all(.regions[0].values[].flags[]; . != "incomplete")'
}

# as_rank RANK WAY COMMAND: one of three ranks, which counts with stat or in a region.
as_rank() {
    if [[ $2 == stat ]]; then
        PMI_RANK=$1 PMI_SIZE=3 PMI_JOBID=1 run 0 papillon stat -g gpu --json job -- sh -c "$3"
    else
        PMI_RANK=$1 PMI_SIZE=3 PMI_JOBID=1 PAPI_EVENTS='nvml:::*:total_energy_consumption' \
            run 0 "$build/node_regions" "$3"
    fi
}

# holds_of_job WAY JOULES
holds_of_job() {
    run 0 papillon report "$([[ $1 == stat ]] && echo job || echo papi_hl_output)" --json report.json
    holds report.json "[.regions[0].metrics[] | select(.name | startswith(\"GPU energy\")).value] == [$2]"
}

test_ranks_that_share_gpus_count_their_energy_once() {
    for way in stat regions; do
        for rank in 0 1 2; do
            put_gpus A B
            as_rank $rank $way "$(change 0/energy 2000) $(change 1/energy 5000)"
        done
        holds_of_job $way 5
        holds report.json "$(value $second:total_energy_consumption).value == 4000"
    done
}

test_ranks_that_each_see_their_own_gpu_as_the_first_count_them_all() {
    for way in stat regions; do
        for rank in 0 1 2; do
            put_gpus GPU-$rank
            as_rank $rank $way "$(change 0/energy 3000)"
        done
        holds_of_job $way 6
    done
}

test_a_gpu_that_ranks_know_by_different_numbers_counts_once() {
    for way in stat regions; do
        put_gpus A B
        as_rank 0 $way "$(change 0/energy 2000) $(change 1/energy 5000)"
        put_gpus B C
        as_rank 1 $way "$(change 0/energy 5000) $(change 1/energy 11000)"
        put_gpus C
        as_rank 2 $way "$(change 0/energy 11000)"
        holds_of_job $way 15
    done
}

test_regions_take_patterns() {
    put_gpus A B
    PAPI_EVENTS='NVML:::*:power=region-average, nvml:::*:nonsense, PAPI_*' \
        run 0 "$build/node_regions" "$(change 1/power 90000)"
    holds papi_hl_output/*.json ".event_definitions | keys == [\"$first:power\", \"$second:power\"] and
        [.[].device] == [\"A\", \"B\"]"
    holds papi_hl_output/*.json ".threads[].regions[\"0\"][\"$second:power\"] == \"80000\""
    holds papi_hl_output/*.json '[.papillon.dropped_events[].reason] |
        (.[0] | contains("matches no event")) and (.[1] | contains("must start with a component"))'
}

test_doctor_tells_of_a_gpu_that_cannot_be_read() {
    put_gpus A B
    echo 16 >gpus/1/status
    run 0 papillon doctor --json
    holds out '.findings[] | select(.name == "nvml") | .status == "limited" and (.detail | contains("device_1"))'
    echo 18 >gpus/status
    run 0 papillon doctor --json
    holds out '.findings[] | select(.name == "nvml") | .status == "missing" and (.detail | contains("differ in version"))'
}

test_cuda_describes_the_gpus() {
    run 0 papi_hardware_avail
    has '^NVIDIA +\(2\)'
    sed -n '/^Id *: 1/,$p' out | tr -s ' ' >second
    local line
    for line in 'UID : 72623859790382856' 'Name : Stand-in 1' 'Warp size : 1010' 'Max threads per block : 1001' \
        'Max blocks per multiprocessor : 1106' 'Max shared memory per block : 1008' 'Max block dim z : 1004' \
        'Max shared memory per multiprocessor : 1081' 'Max grid dim x : 1005' 'Multiprocessor count : 1016' \
        'Has managed memory : yes' 'Compute capability : 1075.1076'; do
        has "^$line\$" second
    done
    CUDA_VISIBLE_DEVICES='' run 0 papi_hardware_avail
    has '^NVIDIA +\(0\)'
    has 'Status: CUDA finds no GPU in CUDA_VISIBLE_DEVICES'
}

test_nvml_describes_the_gpus_where_cuda_has_no_driver() {
    need_no_driver
    put_gpus GPU-01020304-0506-0708-090a-0b0c0d0e0f10 B
    echo 8 >gpus/0/major
    echo 6 >gpus/0/minor
    echo 15 >gpus/1/status
    LD_LIBRARY_PATH=$build/old-stand-ins run 0 papi_hardware_avail
    has '^NVIDIA +\(2\)'
    has '^UID +: 72623859790382856$'
    has '^Name +: Big One$'
    has '^Compute capability +: 8\.6$'
    has '^Name +: GPU 1 cannot be read'
    lacks 'Warp size'
}

test_without_a_driver_the_components_say_so() {
    unset LD_LIBRARY_PATH
    need_no_driver
    run 0 papi_component_avail
    grep -A1 '^Name: *nvml ' out >entry
    has 'Disabled: there is no NVIDIA driver' entry
    run 0 papi_hardware_avail
    has 'Status: there is no NVIDIA driver'
    run 2 papillon stat -g gpu -- true
    has 'there is no NVIDIA driver' err
}

"test_$1"
