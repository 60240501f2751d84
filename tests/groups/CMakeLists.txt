add_test_programs(commands)

# For the scripts in tests/cli/.
add_executable(groups_workload workload.c)
target_compile_options(groups_workload PRIVATE -fno-sanitize=all)
target_link_options(groups_workload PRIVATE -fno-sanitize=all)
# The command with the library built in, on the kernel of tests/perf/, to give list and doctor a PMU.
add_executable(papillon_on_fake_kernel ${PROJECT_SOURCE_DIR}/cli/papillon/main.c fake_server.c)
target_link_libraries(papillon_on_fake_kernel PRIVATE library_on_fake_kernel commands ${CMOCKA_LIBRARY})
target_include_directories(papillon_on_fake_kernel PRIVATE ${PROJECT_SOURCE_DIR}/tests)
