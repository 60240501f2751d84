# Tests of counting on a PMU. `make test` runs them on this machine, and `make test-pmu` under emulation.
add_library(hardware_support STATIC rig.c loops.S)
target_link_libraries(hardware_support PUBLIC test_support papi)
# Else the dynamic linker would be counted in the first region that calls each function.
target_link_options(hardware_support PUBLIC LINKER:-z,now)
add_test_programs(hardware_support)

# scripts/test-pmu builds this as a user would. The target is here for clang-tidy.
add_library(hardware_installed OBJECT EXCLUDE_FROM_ALL installed.c)
target_include_directories(hardware_installed PRIVATE ${PROJECT_SOURCE_DIR}/include)

target_compile_definitions(hardware_command PRIVATE PAPILLON="$<TARGET_FILE:papillon>")
add_dependencies(hardware_command papillon)
add_dependencies(hardware_command record_workload record_delicate)
